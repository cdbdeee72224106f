/* Time, as ratios of interleaved samples. */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

enum { PAIRS = 30, SIDES = 3 };

typedef struct {
  double seconds[SIDES][PAIRS];
} samples;

static double time_calls(side one, int calls) {
  double start = seconds_now();
  for (int i = 0; i < calls; i++) {
    one.run(one.context);
  }
  return (seconds_now() - start) / calls;
}

static samples interleave(const side sides[SIDES], bool threads_spin) {
  static const char orders[6][SIDES + 1] = {"012", "120", "201", "021", "102", "210"};
  samples taken;
  for (int i = 0; i < SIDES; i++) {
    time_calls(sides[i], 4);
  }
  int calls = 1 + (int)(0.02 / time_calls(sides[1], 2));
  for (int pair = 0; pair < PAIRS; pair++) {
    for (int turn = 0; turn < SIDES; turn++) {
      int which = orders[pair % 6][turn] - '0';
      /* An idle pool's threads spin for a while, on the cores that the next side needs. */
      usleep(threads_spin ? 60000 : 0);
      taken.seconds[which][pair] = time_calls(sides[which], calls);
    }
  }
  return taken;
}

static void ratio_row(const samples *taken, int which, const char *peer_name, const char *target,
                      const char *title) {
  double ratios[PAIRS];
  char spread[64];
  for (int i = 0; i < PAIRS; i++) {
    ratios[i] = taken->seconds[which][i] / taken->seconds[1][i];
  }
  snprintf(spread, sizeof spread, "%.3f-%.3f", quantile(ratios, PAIRS, 0.25),
           quantile(ratios, PAIRS, 0.75));
  row(peer_name, quantile(ratios, PAIRS, 0.5), spread, target, "%s%s", title,
      which == 0 ? "" : " (control)");
}

void compare_times(const side sides[SIDES], const char *target, const char *title) {
  samples taken = interleave(sides, false);
  ratio_row(&taken, 0, "raw C API", target, title);
  ratio_row(&taken, 2, "raw C API", "", title);
}

/* After the first run, into the same outputs, as the peer does. */
static void run_reusing(void *context) {
  session *ours = context;
  tn_error error;
  must(tn_model_run(ours->model, &ours->run, &error), &error);
}

/* One sample for each byte of standard input, so that prebuilt.py can interleave processes. */
void time_when_asked(const char *workload_name) {
  session ours;
  session_prepare(&ours, workload_named(workload_name));
  session_load(&ours, 1, 0);
  side one = {run_reusing, &ours};
  time_calls(one, 4);
  int calls = 1 + (int)(0.02 / time_calls(one, 2));
  while (getchar() != EOF) {
    printf("%g\n", time_calls(one, calls));
    fflush(stdout);
  }
  session_end(&ours);
}

static void compare_with_raw(const char *name, uint32_t threads, const char *target) {
  if (!is_wanted(name)) {
    return;
  }
  session ours;
  char title[128];
  session_prepare(&ours, workload_named(name));
  session_load(&ours, threads, 0);
  peer peers[] = {peer_open(&ours, threads), peer_open(&ours, threads)};
  samples taken = interleave(
      (side[]){{run_reusing, &ours}, {peer_run, &peers[0]}, {peer_run, &peers[1]}}, threads > 1);
  snprintf(title, sizeof title, "%s, %u thread%s: time", name, threads, threads > 1 ? "s" : "");
  ratio_row(&taken, 0, "raw C API", target, title);
  ratio_row(&taken, 2, "raw C API", "", title);
  fprintf(stderr, "%s: the raw call takes %.2f us\n", title,
          1e6 * quantile(taken.seconds[1], PAIRS, 0.5));
  peer_close(&peers[0]);
  peer_close(&peers[1]);
  session_end(&ours);
}

void bench_time(void) {
  static const char *const real[] = {"OCR",  "MiniLM",         "OCR recognition",
                                     "Pose", "Pose on LiteRT", "64 MiB on TensorFlow"};
  compare_with_raw("Tiny", 1, "<= 1.2");
  for (size_t i = 0; i < sizeof real / sizeof *real; i++) {
    compare_with_raw(real[i], 1, "<= 1.02");
    compare_with_raw(real[i], 2, "<= 1.02");
  }
}

static void compare_with_in_process(const char *name, const char *where) {
  if (!is_wanted(name)) {
    return;
  }
  session sessions[SIDES];
  side sides[SIDES];
  double loads[SIDES];
  char title[128];
  cycle(tiny_beside(workload_named(name)), 1);
  for (int i = 0; i < SIDES; i++) {
    session_prepare(&sessions[i], workload_named(name));
    loads[i] = seconds_now();
    session_load(&sessions[i], 1, i == 0 ? TN_LOAD_ISOLATE : 0);
    loads[i] = seconds_now() - loads[i];
    sides[i] = (side){run_reusing, &sessions[i]};
  }
  samples taken = interleave(sides, false);
  if (strncmp(name, "Tiny", 4) == 0) {
    row("in process",
        1e6 * (quantile(taken.seconds[0], PAIRS, 0.5) - quantile(taken.seconds[1], PAIRS, 0.5)), "",
        "<= 40", "%s, isolated: microseconds more per call", name);
  } else {
    snprintf(title, sizeof title, "%s, isolated%s: time", name, where);
    ratio_row(&taken, 0, "in process", "<= 1.03", title);
    ratio_row(&taken, 2, "in process", "", title);
  }
  row("in process", 1e3 * (loads[0] - loads[2]), "", "", "%s, isolated%s: ms more to load", name,
      where);
  for (int i = 0; i < SIDES; i++) {
    session_end(&sessions[i]);
  }
}

void bench_isolation(void) {
  compare_with_in_process("Tiny", "");
  compare_with_in_process("OCR", "");
  compare_with_in_process("Pose", "");
  compare_with_in_process("Tiny on TensorFlow", "");

  /* A worker tends to get another core than its host, and cores that are shared differ in speed. */
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  if (sched_setaffinity(0, sizeof one, &one) == 0) {
    compare_with_in_process("OCR", " on the host's core");
    compare_with_in_process("Pose", " on the host's core");
  }
}
