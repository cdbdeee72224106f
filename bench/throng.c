/* Sixteen threads under a budget. */
#include "support/throng.h"

#include <stdio.h>

#include "bench.h"

enum { THREADS = 16, PAIRS = 5 };

void bench_throng(void) {
  static const char *const titles[] = {
      "Pose full",      "Pose lite", "Hand",           "Hand lite",      "Face", "OCR recognition",
      "OCR classifier", "Tiny",      "Tiny on TFLite", "Tiny on LiteRT", NULL};
  throng plan = {titles,
                 .models = 1000,
                 THREADS,
                 .room = 20,
                 .seconds = seconds_wanted(60),
                 .host_bytes = 500 << 20};
  throng_result result = run_throng(&plan);
  char title[96];
  snprintf(title, sizeof title, "1,000 models on 16 threads for %.0f s, room for twenty (%.0f MiB)",
           plan.seconds, result.budget / MIB);
  row("", result.peak / result.budget, "", "<= 1.1", "%s: peak over budget", title);
  row("", result.mean / result.budget, "", "", "%s: mean over budget", title);
  row("", (double)result.runs, "", "", "%s: runs", title);
  row("", (double)(result.refusals + result.wrong_answers), "", "0", "%s: refused or wrong", title);
  row("the mean", (double)result.fewest_runs * THREADS / (double)result.runs, "", "",
      "%s: the fewest runs of any thread", title);
  row("", result.longest_run, "", "", "%s: seconds for the slowest run", title);
}

void bench_one_model(void) {
  throng plan = {(const char *const[]){"OCR", NULL}, .models = 1, THREADS,
                 .seconds = seconds_wanted(60) / (2 * PAIRS)};
  double ratios[PAIRS];
  double peak = 0;
  long failures = 0;
  for (int i = 0; i < PAIRS; i++) {
    plan.room = 0;
    throng_result free_rein = run_throng(&plan);
    plan.room = 3;
    throng_result limited = run_throng(&plan);
    ratios[i] =
        (double)limited.runs / limited.seconds / ((double)free_rein.runs / free_rein.seconds);
    peak = limited.peak / limited.budget > peak ? limited.peak / limited.budget : peak;
    failures += limited.refusals + limited.wrong_answers;
  }
  static const char title[] = "OCR on 16 threads, room for three runs";
  row("no budget", quantile(ratios, PAIRS, 0.5), "", ">= 0.9", "%s: rate", title);
  row("", peak, "", "<= 1.1", "%s: peak over budget", title);
  row("", (double)failures, "", "0", "%s: refused or wrong", title);
}
