#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "measure.h"
#include "print.h"
#include "session.h"

enum { STARTED, LOADED, RAN, TRIMMED, SUSPENDED, RESUMED, DISPOSED, STEP_COUNT };
enum { BAR_WIDTH = 48, CYCLES_SHOWN = 8 };

static const char *const step_names[STEP_COUNT] = {"started",   "loaded",  "ran",     "trimmed",
                                                   "suspended", "resumed", "disposed"};

typedef struct {
  uint64_t ran, disposed;
} cycle;

typedef struct {
  tn_info *info;
  uint64_t resident[STEP_COUNT];
  uint64_t held[STEP_COUNT]; /* by the library's account */
  uint64_t shared[STEP_COUNT];
  cycle *cycles;
  size_t cycle_count;
} readings;

/* ---- Measuring ------------------------------------------------------------------------------- */

static bool take(readings *seen, int step, tn_model model) {
  seen->resident[step] = resident_bytes();
  seen->held[step] = model_memory(model).total.now;
  seen->shared[step] = model_memory(model).shared.now;
  return true;
}

/* The inputs and outputs are not the model's, so they go before anything is measured. */
static bool run_once(session *loaded, const options *given, tn_error *error) {
  bool ok = session_prepare(loaded, given, error) && session_run(loaded, error);
  session_release_values(loaded);
  return ok;
}

static bool measure_steps(const options *given, readings *seen, tn_error *error) {
  session loaded = {0};
  take(seen, STARTED, loaded.model);
  bool ok = session_load(&loaded, given, error);
  tn_model model = loaded.model;
  ok = ok && take(seen, LOADED, model) && tn_model_info(model, &seen->info, error) == TN_OK;
  ok = ok && run_once(&loaded, given, error) && take(seen, RAN, model);
  ok = ok && tn_model_trim(model, error) == TN_OK && take(seen, TRIMMED, model);
  ok = ok && tn_model_suspend(model, TN_SUSPEND_DROP_STATE, error) == TN_OK &&
       take(seen, SUSPENDED, model);
  /* By a run, so that dispose has everything to give back again. */
  ok = ok && run_once(&loaded, given, error) && take(seen, RESUMED, model);
  session_close(&loaded);
  take(seen, DISPOSED, model);
  seen->cycles[0] = (cycle){seen->resident[RAN], seen->resident[DISPOSED]};
  return ok;
}

static bool measure_cycle(const options *given, cycle *seen, tn_error *error) {
  session loaded = {0};
  bool ok = session_load(&loaded, given, error) && run_once(&loaded, given, error);
  seen->ran = resident_bytes();
  session_close(&loaded);
  seen->disposed = resident_bytes();
  return ok;
}

/* ---- Showing --------------------------------------------------------------------------------- */

static uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

static int64_t drift(const readings *seen) {
  return (int64_t)seen->cycles[seen->cycle_count - 1].disposed - (int64_t)seen->cycles[0].disposed;
}

static void print_bar(const char *label, uint64_t bytes, uint64_t shared, uint64_t tallest) {
  static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  uint64_t length = larger(bytes * BAR_WIDTH * 8 / tallest, 1);
  printf("  %-16s%8.1f MiB  ", label, (double)bytes / MIB);
  for (uint64_t i = 0; i < length / 8; i++) {
    fputs("█", stdout);
  }
  fputs(eighths[length % 8], stdout);
  for (uint64_t i = 0; i < shared * BAR_WIDTH / tallest; i++) {
    fputs("░", stdout);
  }
  shared ? printf(" %.1f shared\n", (double)shared / MIB) : putchar('\n');
}

static void print_cycles(const readings *seen, uint64_t tallest) {
  size_t last = seen->cycle_count - 1;
  size_t shown = last < CYCLES_SHOWN ? last : CYCLES_SHOWN;
  putchar('\n');
  for (size_t row = 1; row <= shown; row++) {
    size_t i = row * last / shown;
    char label[48];
    snprintf(label, sizeof label, "cycle %zu ran", i + 1);
    print_bar(label, seen->cycles[i].ran, 0, tallest);
    print_bar("  disposed", seen->cycles[i].disposed, 0, tallest);
  }
  printf("\nDrift from the first dispose to the last of %zu: %+.2f MiB.\n", seen->cycle_count,
         (double)drift(seen) / MIB);
}

static void print_chart(const readings *seen) {
  uint64_t highest = 1;
  for (int step = 0; step < STEP_COUNT; step++) {
    highest = larger(highest, seen->resident[step]);
  }
  uint64_t tallest = highest;
  for (int step = 0; step < STEP_COUNT; step++) {
    tallest = larger(tallest, seen->resident[step] + seen->shared[step]);
  }
  for (size_t i = 0; i < seen->cycle_count; i++) {
    tallest = larger(tallest, larger(seen->cycles[i].ran, seen->cycles[i].disposed));
  }
  print_subject(seen->info, false);
  puts(seen->shared[RAN] ? "\nPrivate memory (█), and mapped files (░), which processes share and "
                           "the system may drop:"
                         : "\nResident memory:");
  for (int step = 0; step < STEP_COUNT; step++) {
    print_bar(step == STARTED ? "engine started" : step_names[step], seen->resident[step],
              seen->shared[step], tallest);
  }
  double start = (double)seen->resident[STARTED];
  printf("\nThe model added up to %.1f MiB", ((double)highest - start) / MIB);
  if (seen->shared[RAN]) {
    printf(", and mapped %.1f MiB", (double)seen->shared[RAN] / MIB);
  }
  printf("; %.1f MiB was left after dispose.\n",
         ((double)larger(seen->resident[DISPOSED], seen->resident[STARTED]) - start) / MIB);
  if (seen->cycle_count > 1) {
    print_cycles(seen, tallest);
  }
}

static void print_json(const readings *seen) {
  putchar('{');
  print_subject(seen->info, true);
  fputs(",\n\"steps\": [", stdout);
  for (int step = 0; step < STEP_COUNT; step++) {
    printf("%s\n  {\"step\": \"%s\", \"resident\": %" PRIu64 ", \"held\": %" PRIu64
           ", \"shared\": %" PRIu64 "}",
           step ? "," : "", step_names[step], seen->resident[step], seen->held[step],
           seen->shared[step]);
  }
  fputs("\n], \"cycles\": [", stdout);
  for (size_t i = 0; i < seen->cycle_count; i++) {
    printf("%s\n  {\"ran\": %" PRIu64 ", \"disposed\": %" PRIu64 "}", i ? "," : "",
           seen->cycles[i].ran, seen->cycles[i].disposed);
  }
  printf("\n], \"drift\": %" PRId64 "}\n", drift(seen));
}

bool command_memory(const options *given, tn_error *error) {
  readings seen = {.cycles = allocate(given->cycles, sizeof(cycle)), .cycle_count = given->cycles};
  /* Touched now, or the readings themselves would show as drift. */
  memset(seen.cycles, 0xFF, seen.cycle_count * sizeof(cycle));
  bool ok = start_engine(given, error) && measure_steps(given, &seen, error);
  for (size_t i = 1; ok && i < seen.cycle_count; i++) {
    ok = measure_cycle(given, &seen.cycles[i], error);
  }
  if (ok) {
    (given->json ? print_json : print_chart)(&seen);
  }
  tn_free(seen.info);
  free(seen.cycles);
  return ok;
}
