/* Many models, many cycles, and a large host. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

void bench_budget(void) {
  for (int small = false; small <= true; small++) {
    rotation result = rotate_under_budget(80, small);
    const char *title = small ? "small" : "mixed";
    char unbudgeted[64];
    snprintf(unbudgeted, sizeof unbudgeted, "no budget: %.1f", result.unbudgeted / result.budget);
    row(unbudgeted, result.peak / result.budget, "", "<= 1.1",
        "Twenty %s models, room for three (%.0f MiB): peak over budget", title,
        result.budget / MIB);
    row("", result.wrong_answers, "", "0", "Twenty %s models, room for three: wrong answers",
        title);
  }
}

void bench_cycles(void) {
  static const char *const names[] = {"OCR classifier", "Face", "Tiny on LiteRT",
                                      "Tiny on TensorFlow"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    cycle(workload_named(names[i]), 2);
    int64_t baseline = resident_bytes();
    int things = thread_count() + open_file_count();
    for (int round = 0; round < 1000; round++) {
      cycle(workload_named(names[i]), 2);
    }
    row("", (double)(resident_bytes() - baseline) / MIB, "", "<= 1",
        "%s, 1,000 cycles: MiB of drift", names[i]);
    row("", thread_count() + open_file_count() - things, "", "0",
        "%s, 1,000 cycles: new threads and files", names[i]);
  }
}

typedef struct {
  uint32_t flags;
  double dispose_ms[5];
  _Atomic bool done;
} visit;

static void *come_and_go(void *context) {
  visit *self = context;
  session ours;
  session_prepare(&ours, workload_named("Pose"));
  for (int i = 0; i < 5; i++) {
    session_load(&ours, 1, self->flags);
    session_run(&ours);
    double start = seconds_now();
    tn_model_dispose(ours.model, 0);
    self->dispose_ms[i] = 1e3 * (seconds_now() - start);
  }
  session_end(&ours);
  self->done = true;
  return NULL;
}

/* This thread is the host, which allocates from its heap meanwhile. */
static void dispose_rows(const char *title, uint32_t flags) {
  visit model = {.flags = flags};
  pthread_t thread;
  double stall = 0;
  int64_t baseline = resident_bytes();
  pthread_create(&thread, NULL, come_and_go, &model);
  for (; !model.done; usleep(200)) {
    double start = seconds_now();
    void *volatile block = malloc(2000);
    free(block);
    stall = fmax(stall, seconds_now() - start);
  }
  pthread_join(thread, NULL);
  const char *format = "Pose beside a fragmented 1.4 GB heap%s: %s";
  row("", quantile(model.dispose_ms, 5, 0.5), "", "", format, title, "ms to dispose");
  row("", 1e3 * stall, "", "", format, title, "the host's longest malloc, ms");
  row("", (double)(resident_bytes() - baseline) / MIB, "", "", format, title, "MiB left");
}

void bench_host_heap(void) {
  enum { MOST_BLOCKS = 2000000 };
  static char *blocks[MOST_BLOCKS];
  unsigned seed = 1;
  size_t count = 0;
  for (size_t total = 0; total < 1400000000 && count < MOST_BLOCKS; count++) {
    size_t bytes = (size_t)32 << rand_r(&seed) % 10;
    blocks[count] = malloc(bytes);
    if (blocks[count]) {
      memset(blocks[count], 1, bytes);
    }
    total += bytes;
  }
  for (size_t i = 0; i < count; i += 2) {
    free(blocks[i]);
  }
  cycle(workload_named("Tiny on TFLite"), 1);
  for (int i = 0; i < 200; i++) {
    void *volatile block = malloc(1 << 16); /* so that the C library has sorted its free blocks */
    free(block);
  }
  dispose_rows("", 0);
  dispose_rows(", isolated", TN_LOAD_ISOLATE);
  tn_set_heap_trim(false);
  dispose_rows(", heap trim off", 0);
}

typedef struct {
  double seconds;
  double bytes;
} cost;

static cost cost_per_model(const char *name, int count) {
  tn_model *models = calloc((size_t)count, sizeof *models);
  session ours;
  session_prepare(&ours, workload_named(name));
  int64_t baseline = resident_bytes();
  double start = seconds_now();
  for (int i = 0; models && i < count; i++) {
    session_load(&ours, 1, 0);
    session_run(&ours);
    models[i] = ours.model;
  }
  double bytes = (double)(resident_bytes() - baseline);
  for (int i = 0; models && i < count; i++) {
    tn_model_dispose(models[i], 0);
  }
  double seconds = seconds_now() - start;
  free(models);
  session_end(&ours);
  return (cost){seconds / count, bytes / count};
}

static cost cost_per_byte(int64_t rows) {
  workload work = {"", "onnx", "made/batch.onnx", TN_FLOAT32, 2, {rows, 3}, {"x"}};
  double times[9];
  session ours;
  tn_error error;
  int64_t baseline = resident_bytes();
  session_prepare(&ours, &work);
  session_load(&ours, 1, 0);
  for (int i = 0; i < 9; i++) {
    times[i] = seconds_now();
    must(tn_model_run(ours.model, &ours.run, &error), &error);
    times[i] = seconds_now() - times[i];
  }
  double bytes = (double)(resident_bytes() - baseline);
  session_end(&ours);
  return (cost){quantile(times, 9, 0.5) / (double)rows, bytes / (double)rows};
}

void bench_scale(void) {
  static const char *const names[] = {"Tiny", "Tiny on TFLite"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    cycle(workload_named(names[i]), 1);
    cost few = cost_per_model(names[i], 1000);
    cost many = cost_per_model(names[i], 10000);
    row("1,000 live", many.seconds / few.seconds, "", "flat", "%s, 10,000 live: time each",
        names[i]);
    row("1,000 live", many.bytes / few.bytes, "", "flat", "%s, 10,000 live: memory each", names[i]);
    row("", many.bytes / 1024, "", "", "%s, 10,000 live: KiB each", names[i]);
  }
  cost usual = cost_per_byte(4 << 20);
  cost large = cost_per_byte(40 << 20);
  row("48 MiB", large.seconds / usual.seconds, "", "flat", "A tensor of 480 MiB: time per byte");
  row("48 MiB", large.bytes / usual.bytes, "", "flat", "A tensor of 480 MiB: memory per byte");
}
