#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

void row(const char *peer_name, double value, const char *spread, const char *target,
         const char *measure, ...) {
  va_list arguments;
  va_start(arguments, measure);
  printf("C\t");
  vprintf(measure, arguments);
  va_end(arguments);
  printf(value < 10 ? "\t%s\t%.3f\t%s\t%s\n" : "\t%s\t%.1f\t%s\t%s\n", peer_name, value, spread,
         target);
  fflush(stdout);
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int ascending(const void *first, const void *second) {
  double difference = *(const double *)first - *(const double *)second;
  return (difference > 0) - (difference < 0);
}

double quantile(double *values, int count, double share) {
  qsort(values, (size_t)count, sizeof *values, ascending);
  return values[(int)(share * (count - 1) + 0.5)];
}

static const struct {
  const char *name;
  void (*run)(void);
} parts[] = {{"time", bench_time},       {"isolation", bench_isolation}, {"memory", bench_memory},
             {"budget", bench_budget},   {"cycles", bench_cycles},       {"heap", bench_host_heap},
             {"scale", bench_scale},     {"throng", bench_throng},       {"one", bench_one_model},
             {"decoder", bench_decoder}, {"turns", bench_turns},         {"idle", bench_idle}};

static const char *only;

bool is_wanted(const char *workload_name) { return !only || strcmp(only, workload_name) == 0; }

double seconds_wanted(double usually) { return only ? strtod(only, NULL) : usually; }

/* bench_c [PART [WORKLOAD | SECONDS]]: every part, or one. Each has a process of its own, with a
 * fresh heap. */
int main(int count, char **arguments) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  if (count == 6 && strcmp(arguments[1], "probe") == 0) {
    probe_memory(arguments + 2);
    return 0;
  }
  if (count == 4 && strcmp(arguments[1], "trace") == 0) {
    trace_memory(arguments + 2);
    return 0;
  }
  if (count == 3 && strcmp(arguments[1], "paced") == 0) {
    time_when_asked(arguments[2]);
    return 0;
  }
  only = count > 2 ? arguments[2] : NULL;
  int failures = 0;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    if (count == 1 || strcmp(arguments[1], parts[i].name) == 0) {
      int status = 0;
      if (fork() == 0) {
        parts[i].run();
        exit(0);
      }
      failures += wait(&status) < 0 || status != 0;
    }
  }
  return failures > 0;
}
