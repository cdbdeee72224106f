/* Memory at each step of a model's life, by the operating system's figures. Every measurement is
 * made in a new process. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

/* In MiB above the baseline, but for the times. */
typedef struct {
  double loaded, peak, held, reported, trimmed, suspended, left;
  double run_ms, run_after_trim_ms, dispose_ms;
} life;

typedef struct {
  session ours;
  peer theirs;
  bool raw;
  uint32_t threads;
  int64_t baseline;
  life figures;
} probe;

/* TFLite and LiteRT map a model's file when they are given its path. */
static int64_t model_file_bytes(const probe *self) {
  return self->raw && strstr(self->ours.work->file, ".tflite") ? mapped_bytes(".tflite") : 0;
}

static double grown(const probe *self) {
  return (double)(resident_bytes() + model_file_bytes(self) - self->baseline) / MIB;
}

static void load(probe *self) {
  if (self->raw) {
    self->theirs = peer_open(&self->ours, self->threads);
  } else {
    session_load(&self->ours, self->threads, 0);
  }
  self->figures.loaded = grown(self);
}

static double timed_run(probe *self) {
  double start = seconds_now();
  if (self->raw) {
    peer_run(&self->theirs);
  } else {
    session_run(&self->ours);
  }
  return 1e3 * (seconds_now() - start);
}

static void run(probe *self) {
  reset_peak();
  for (int i = 0; i < 4; i++) {
    self->figures.run_ms = timed_run(self);
  }
  self->figures.peak =
      (double)(peak_resident_bytes() + model_file_bytes(self) - self->baseline) / MIB;
  self->figures.held = grown(self);
}

static void trim_and_suspend(probe *self) {
  tn_error error;
  tn_model model = self->ours.model;
  tn_memory memory = {.size = sizeof memory};
  must(tn_model_memory(model, &memory, &error), &error);
  self->figures.reported = (double)memory.total.now / MIB;
  must(tn_model_trim(model, &error), &error);
  self->figures.trimmed = grown(self);
  self->figures.run_after_trim_ms = timed_run(self);
  must(tn_model_suspend(model, 0, &error), &error);
  self->figures.suspended = grown(self);
}

static void dispose(probe *self) {
  double start = seconds_now();
  if (self->raw) {
    peer_close(&self->theirs);
  } else {
    tn_model_dispose(self->ours.model, 0);
  }
  self->figures.dispose_ms = 1e3 * (seconds_now() - start);
  self->figures.left = grown(self);
}

/* A thread that stays, as a host's threads do. */
typedef struct {
  void (*step)(probe *);
  probe *subject;
  sem_t go, done;
} stagehand;

static void *serve(void *context) {
  stagehand *hand = context;
  while (sem_wait(&hand->go) == 0) {
    hand->step(hand->subject);
    sem_post(&hand->done);
  }
  return NULL;
}

static void perform(void (*step)(probe *), probe *subject, stagehand *hand) {
  if (!hand) {
    step(subject);
    return;
  }
  if (!hand->step) {
    pthread_t thread;
    sem_init(&hand->go, 0, 0);
    sem_init(&hand->done, 0, 0);
    pthread_create(&thread, NULL, serve, hand);
  }
  hand->step = step;
  hand->subject = subject;
  sem_post(&hand->go);
  sem_wait(&hand->done);
}

static void live(probe *self, bool elsewhere, bool steered) {
  static stagehand hands[3];
  self->baseline = resident_bytes();
  perform(load, self, elsewhere ? &hands[0] : NULL);
  perform(run, self, elsewhere ? &hands[1] : NULL);
  perform(steered ? trim_and_suspend : dispose, self, elsewhere ? &hands[2] : NULL);
}

/* WORKLOAD raw|dispose|steer THREADS main|elsewhere */
void probe_memory(char **arguments) {
  static probe tiny;
  static probe real;
  const workload *work = workload_named(arguments[0]);
  bool elsewhere = strcmp(arguments[3], "main") != 0;
  tiny.raw = real.raw = strcmp(arguments[1], "raw") == 0;
  tiny.threads = real.threads = (uint32_t)strtol(arguments[2], NULL, 10);
  session_prepare(&tiny.ours, tiny_beside(work));
  session_prepare(&real.ours, work);
  live(&tiny, elsewhere, false);
  live(&real, elsewhere, strcmp(arguments[1], "steer") == 0);
  fwrite(&real.figures, sizeof real.figures, 1, stdout);
}

typedef struct {
  const char *title;
  uint32_t threads;
  const char *where;
  const char *environment;
} setting;

static life probed(const char *name, const char *mode, setting how) {
  char command[512];
  life figures;
  snprintf(command, sizeof command, "%s /proc/%d/exe probe '%s' %s %u %s", how.environment,
           getpid(), name, mode, how.threads, how.where);
  FILE *child = popen(command, "r");
  if (!child || fread(&figures, sizeof figures, 1, child) != 1 || pclose(child) != 0) {
    fprintf(stderr, "failed: %s\n", command);
    exit(1);
  }
  return figures;
}

static void report(const char *name, setting how) {
  const workload *work = workload_named(name);
  life raw = probed(name, "raw", how);
  life ours = probed(name, "dispose", how);
  life steered = probed(name, "steer", how);
  bool onnx = strcmp(work->engine, "onnx") == 0;
  bool tensorflow = strcmp(work->engine, "tensorflow") == 0;
  struct stat file = {0};
  stat(workload_path(work), &file);
  char title[128];
  char peer_name[64];
  char target[64] = "";
  snprintf(title, sizeof title, "%s, %s", name, how.title);

  snprintf(peer_name, sizeof peer_name, "raw C API: %.1f", raw.peak);
  if (onnx) {
    snprintf(target, sizeof target, "<= %.1f",
             strcmp(name, "OCR") ? raw.peak + 1 : 0.45 * raw.peak);
  }
  row(peer_name, ours.peak, "", target, "%s: MiB at peak", title);
  snprintf(peer_name, sizeof peer_name, "raw C API: %.1f", raw.held);
  row(peer_name, ours.held, "", "", "%s: MiB held", title);
  row("", steered.reported / steered.held, "", onnx ? "0.9-1.1" : "", "%s: reported over measured",
      title);
  snprintf(target, sizeof target, "<= %.1f",
           onnx ? steered.loaded + 0.05 * steered.peak
                : (double)file.st_size / MIB + 0.1 * steered.peak);
  row("", steered.trimmed, "", tensorflow ? "" : target, "%s: MiB after trim", title);
  row("", steered.suspended, "", "<= 1", "%s: MiB after suspend", title);
  snprintf(peer_name, sizeof peer_name, "raw C API: %.1f", raw.left);
  snprintf(target, sizeof target, "<= %.2f", ours.held * (tensorflow ? 0.05 : 0.01));
  row(peer_name, ours.left, "", strcmp(name, "OCR recognition") ? target : "",
      "%s: MiB after dispose", title);
  if (how.threads == 1 && strcmp(how.where, "main") == 0) {
    row("", steered.run_after_trim_ms - steered.run_ms, "", "", "%s: ms more for a run after trim",
        title);
    row("", ours.dispose_ms, "", "", "%s: ms to dispose", title);
  }
}

void bench_memory(void) {
  static const setting settings[] = {
      {"1 thread", 1, "main", ""},
      {"2 threads", 2, "main", ""},
      {"on three other threads", 1, "elsewhere", ""},
      {"under jemalloc", 1, "elsewhere", "LD_PRELOAD=libjemalloc.so.2"}};
  static const char *const names[] = {"OCR",       "MiniLM",         "OCR recognition",     "Pose",
                                      "Resizable", "Pose on LiteRT", "64 MiB on TensorFlow"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    for (size_t j = 0; is_wanted(names[i]) && j < sizeof settings / sizeof *settings; j++) {
      report(names[i], settings[j]);
    }
  }
  /* Only some processors turn it on. */
  if (is_wanted("64 MiB on TensorFlow")) {
    report("64 MiB on TensorFlow", (setting){"on three other threads, without oneDNN", 1,
                                             "elsewhere", "TF_ENABLE_ONEDNN_OPTS=0"});
  }
}

void fill_cache(session *ours) {
  tn_error error;
  setenv("TENURE_CACHE", "build/bench/cache", 1);
  session_load(ours, 1, 0);
  must(tn_model_prepare(ours->model, &error), &error);
  tn_model_dispose(ours->model, 0);
  cycle(tiny_beside(ours->work), 1);
  usleep(500000); /* for threads that linger */
}

/* ---- Memory over time, for the plot ------------------------------------------------------------
 */

static double trace_start;

static void *sample(void *context) {
  const probe *self = context;
  for (;; usleep(20000)) {
    int64_t mapped = self->raw ? model_file_bytes(self)
                               : mapped_bytes("build/bench/cache/") + mapped_bytes(".tflite");
    printf("%.3f\t%.2f\t%.2f\n", seconds_now() - trace_start,
           (double)(resident_bytes() - self->baseline) / MIB, (double)mapped / MIB);
  }
  return NULL;
}

static void at(double seconds, const char *label) {
  double wait = trace_start + seconds - seconds_now();
  usleep(wait > 0 ? (useconds_t)(wait * 1e6) : 0);
  printf("%.3f\t%s\n", seconds_now() - trace_start, label);
}

static void run_until(probe *self, double seconds) {
  while (seconds_now() - trace_start < seconds) {
    timed_run(self);
  }
}

/* WORKLOAD raw|tenure: prints a time, and then private and mapped MiB or the name of a step.
 * Neither side is asked for anything but a load and runs. */
void trace_memory(char **arguments) {
  static probe self = {.threads = 1};
  pthread_t sampler;
  self.raw = strcmp(arguments[1], "raw") == 0;
  session_prepare(&self.ours, workload_named(arguments[0]));
  fill_cache(&self.ours);
  self.baseline = resident_bytes();
  trace_start = seconds_now();
  pthread_create(&sampler, NULL, sample, &self);
  at(1, "runs");
  load(&self);
  run_until(&self, 3.5);
  at(0, "idle");
  at(19, "runs");
  run_until(&self, 21.5);
  at(0, "idle");
  at(37, "");
  flockfile(stdout);
  fflush(stdout);
  _exit(0);
}
