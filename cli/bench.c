#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "measure.h"
#include "os/wait.h"
#include "print.h"
#include "session.h"

enum { FEWEST_RUNS = 10, MOST_RUNS = 100000, DEFAULT_MS = 2000 };

static const struct {
  const char *name;
  size_t percent;
} percentiles[] = {{"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}};

static const char *const basis_names[] = {"counted", "estimated", "measured"};

typedef struct {
  tn_info *info;
  double load_ms, first_run_ms, dispose_ms;
  double *run_ms;
  size_t run_count;
  uint64_t started, loaded, ran, disposed; /* resident bytes */
  tn_memory model;
} results;

static double now_ms(void) { return (double)tn__now() / TN_MS; }

static bool time_run(session *loaded, double *took, tn_error *error) {
  double start = now_ms();
  bool ok = session_run(loaded, error);
  session_release_outputs(loaded);
  *took = now_ms() - start;
  return ok;
}

static bool time_runs(session *loaded, const options *given, results *seen, tn_error *error) {
  bool ok = time_run(loaded, &seen->first_run_ms, error);
  double deadline = now_ms() + DEFAULT_MS;
  while (ok && (given->runs ? seen->run_count < given->runs
                            : seen->run_count < FEWEST_RUNS ||
                                  (seen->run_count < MOST_RUNS && now_ms() < deadline))) {
    ok = time_run(loaded, &seen->run_ms[seen->run_count++], error);
  }
  return ok;
}

static bool measure(const options *given, results *seen, tn_error *error) {
  session loaded = {0};
  seen->started = resident_bytes();
  double start = now_ms();
  bool ok = session_load(&loaded, given, error);
  seen->load_ms = now_ms() - start;
  seen->loaded = resident_bytes();
  ok = ok && tn_model_info(loaded.model, &seen->info, error) == TN_OK &&
       session_prepare(&loaded, given, error) && time_runs(&loaded, given, seen, error);
  session_release_values(&loaded);
  seen->ran = resident_bytes();
  seen->model = model_memory(loaded.model);
  start = now_ms();
  session_close(&loaded);
  seen->dispose_ms = now_ms() - start;
  seen->disposed = resident_bytes();
  return ok;
}

static int compare_times(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* By nearest rank, so that each is the time of a real run. */
static double percentile(const results *seen, size_t percent) {
  size_t rank = (seen->run_count * percent + 99) / 100;
  return seen->run_ms[rank ? rank - 1 : 0];
}

static void print_time(const char *label, double ms) {
  printf(ms < 1 ? "  %-16s%10.2f us\n" : "  %-16s%10.2f ms\n", label, ms < 1 ? ms * 1e3 : ms);
}

static void print_size(const char *label, uint64_t bytes) {
  printf("  %-16s%10.1f MiB\n", label, (double)bytes / MIB);
}

static void print_table(const results *seen) {
  print_subject(seen->info, false);
  puts("\nTime:");
  print_time("load", seen->load_ms);
  print_time("first run", seen->first_run_ms);
  print_time("dispose", seen->dispose_ms);
  printf("\nLatency of %zu more run%s:\n", seen->run_count, seen->run_count == 1 ? "" : "s");
  for (size_t i = 0; i < COUNT(percentiles); i++) {
    print_time(percentiles[i].name, percentile(seen, percentiles[i].percent));
  }
  puts("\nResident memory:");
  print_size("engine started", seen->started);
  print_size("loaded", seen->loaded);
  print_size("ran", seen->ran);
  print_size("disposed", seen->disposed);
  printf("\nThe model's memory, %s:\n", basis_names[seen->model.total.basis]);
  print_size("weights", seen->model.weights.now);
  print_size("scratch", seen->model.scratch.now);
  print_size("peak", seen->model.total.peak);
}

static void print_json(const results *seen) {
  putchar('{');
  print_subject(seen->info, true);
  printf(",\n\"load_ms\": %.6f, \"first_run_ms\": %.6f, \"dispose_ms\": %.6f, \"runs\": %zu",
         seen->load_ms, seen->first_run_ms, seen->dispose_ms, seen->run_count);
  for (size_t i = 0; i < COUNT(percentiles); i++) {
    printf("%s\"%s\": %.6f", i ? ", " : ",\n\"latency_ms\": {", percentiles[i].name,
           percentile(seen, percentiles[i].percent));
  }
  printf("},\n\"resident\": {\"started\": %" PRIu64 ", \"loaded\": %" PRIu64 ", \"ran\": %" PRIu64
         ", \"disposed\": %" PRIu64 "},\n",
         seen->started, seen->loaded, seen->ran, seen->disposed);
  printf("\"memory\": {\"weights\": %" PRIu64 ", \"scratch\": %" PRIu64 ", \"peak\": %" PRIu64
         ", \"basis\": \"%s\"}}\n",
         seen->model.weights.now, seen->model.scratch.now, seen->model.total.peak,
         basis_names[seen->model.total.basis]);
}

bool command_bench(const options *given, tn_error *error) {
  size_t most = given->runs ? given->runs : MOST_RUNS;
  results seen = {.run_ms = allocate(most, sizeof(double))};
  /* Touched now, or the times would count as the model's memory. */
  memset(seen.run_ms, 0xFF, most * sizeof(double));
  bool ok = start_engine(given, error) && measure(given, &seen, error);
  if (ok) {
    qsort(seen.run_ms, seen.run_count, sizeof(double), compare_times);
    (given->json ? print_json : print_table)(&seen);
  }
  tn_free(seen.info);
  free(seen.run_ms);
  return ok;
}
