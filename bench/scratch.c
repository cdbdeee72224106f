/* Scratch that is shared, and that goes back by itself. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "raw/raw.h"

static tn_error error;

static double mib_since(int64_t baseline) { return (double)(resident_bytes() - baseline) / MIB; }

/* So that each side's memory is measured on a fresh heap. */
static double in_new_process(double (*measure)(int argument), int argument) {
  int ends[2];
  double value = 0;
  if (pipe(ends) != 0) {
    exit(1);
  }
  if (fork() == 0) {
    value = measure(argument);
    _exit(write(ends[1], &value, sizeof value) != sizeof value);
  }
  close(ends[1]);
  if (read(ends[0], &value, sizeof value) != sizeof value) {
    exit(1);
  }
  close(ends[0]);
  wait(NULL);
  return value;
}

/* ---- A decoder, made by decoder.py, whose outputs are its next inputs ------------------------ */

#define DECODER "build/bench/decoder.onnx"
enum { PORTS = 61, TIMED_TOKENS = 8, MANY_TOKENS = 64 };

typedef struct {
  tn_value first[PORTS];
  int tokens;
  tn_model model;
  void *raw;
} decoder;

static tn_value zeros(uint32_t rank, const int64_t *shape) {
  tn_tensor_options options = {
      .size = sizeof options, .dtype = TN_FLOAT32, .rank = rank, .shape = shape};
  tn_value tensor;
  must(tn_tensor_create(&options, &tensor, &error), &error);
  return tensor;
}

static decoder open_decoder(int past, int tokens, bool raw) {
  decoder self = {{zeros(2, (int64_t[]){1, 192}), zeros(4, (int64_t[]){1, 3, past, 64})},
                  .tokens = tokens};
  raw_input feeds[PORTS];
  for (int i = 0; i < PORTS; i++) {
    tn_value_info x = {.size = sizeof x};
    self.first[i] = self.first[i > 0];
    must(tn_value_get(self.first[i], &x, &error), &error);
    feeds[i] = (raw_input){"", x.dtype, x.rank, x.shape, x.data, x.bytes};
  }
  tn_engine_info *engine = NULL;
  must(tn_engine_start("onnx", NULL, &engine, &error), &error);
  tn_load_options options = {.size = sizeof options, .path = DECODER, .threads = 1};
  self.raw = raw ? raw_onnx.open(engine->library, DECODER, 1, feeds, PORTS) : NULL;
  must(raw ? TN_OK : tn_model_load(&options, &self.model, &error), &error);
  tn_free(engine);
  return self;
}

static void decode(void *context) {
  const decoder *self = context;
  if (self->raw) {
    raw_onnx_feed_back(self->raw, self->tokens);
    return;
  }
  tn_io inputs[PORTS] = {0};
  for (int i = 0; i < PORTS; i++) {
    tn_value_retain(inputs[i].value = self->first[i]);
  }
  for (int token = 0; token < self->tokens; token++) {
    tn_io outputs[PORTS] = {0};
    tn_run run = {sizeof run, NULL, inputs, PORTS, outputs, .output_count = PORTS};
    must(tn_model_run(self->model, &run, &error), &error);
    for (int i = 0; i < PORTS; i++) {
      tn_value_release(inputs[i].value);
      inputs[i].value = outputs[i].value;
    }
  }
  for (int i = 0; i < PORTS; i++) {
    tn_value_release(inputs[i].value);
  }
}

/* A negative `past` is the peer's. */
static double decoders_peak(int past) {
  cycle(workload_named("Tiny"), 1);
  int64_t baseline = resident_bytes();
  reset_peak();
  decoder self = open_decoder(abs(past), MANY_TOKENS, past < 0);
  decode(&self);
  return (double)(peak_resident_bytes() - baseline) / MIB;
}

static double time_decoders(int past) {
  char title[64];
  decoder sides[3];
  for (int i = 0; i < 3; i++) {
    sides[i] = open_decoder(past, TIMED_TOKENS, i > 0);
  }
  snprintf(title, sizeof title, "Decoder at %d past tokens: time for a token", past);
  compare_times((side[]){{decode, &sides[0]}, {decode, &sides[1]}, {decode, &sides[2]}}, "<= 1.0",
                title);
  return 0;
}

void bench_decoder(void) {
  static const char *const pasts[] = {"128", "512", "1024", "2048"};
  for (size_t i = 0; i < sizeof pasts / sizeof *pasts; i++) {
    if (is_wanted(pasts[i])) {
      int past = (int)strtol(pasts[i], NULL, 10);
      char theirs[64];
      in_new_process(time_decoders, past);
      snprintf(theirs, sizeof theirs, "raw C API: %.1f", in_new_process(decoders_peak, -past));
      row(theirs, in_new_process(decoders_peak, past), "", "<= the peer's",
          "Decoder at %d past tokens: MiB at peak", past);
    }
  }
}

/* ---- Ten models in turn ---------------------------------------------------------------------- */

enum { TEN = 10 };

typedef struct {
  workload works[TEN];
  session ours[TEN];
  peer theirs[TEN];
  int count;
  bool raw;
} team;

static team *open_team(int count, bool raw) {
  static const struct {
    const char *name;
    int64_t shape[4];
  } members[TEN] = {{"OCR", {1, 3, 640, 640}}, /* the largest scratch */
                    {"MiniLM", {4, 32}},
                    {"OCR", {1, 3, 480, 640}},
                    {"OCR recognition", {1, 3, 48, 320}},
                    {"OCR classifier", {6, 3, 48, 192}},
                    {"OCR", {1, 3, 320, 320}},
                    {"MiniLM", {1, 128}},
                    {"OCR recognition", {2, 3, 48, 160}},
                    {"OCR", {1, 3, 256, 512}},
                    {"OCR classifier", {1, 3, 48, 192}}};
  team *self = calloc(1, sizeof *self);
  if (!self) {
    exit(1);
  }
  self->count = count;
  self->raw = raw;
  for (int i = 0; i < count; i++) {
    self->works[i] = *workload_named(members[i].name);
    memcpy(self->works[i].shape, members[i].shape, sizeof members[i].shape);
    session_prepare(&self->ours[i], &self->works[i]);
    if (raw) {
      self->theirs[i] = peer_open(&self->ours[i], 1);
    } else {
      session_load(&self->ours[i], 1, 0);
    }
  }
  return self;
}

static void take_turns(void *context) {
  team *self = context;
  for (int i = 0; i < self->count; i++) {
    if (self->raw) {
      peer_run(&self->theirs[i]);
      continue;
    }
    session *ours = &self->ours[i];
    must(tn_model_run(ours->model, &ours->run, &error), &error);
    for (size_t j = 0; j < ours->run.output_count; j++) {
      tn_value_release(ours->outputs[j].value);
      ours->outputs[j].value.id = 0;
    }
  }
}

/* A negative `count` is the peer's. */
static double teams_scratch(int count) {
  team *self = open_team(abs(count), count < 0);
  int64_t baseline = resident_bytes();
  take_turns(self);
  take_turns(self);
  return mib_since(baseline);
}

void bench_turns(void) {
  char theirs[64];
  double largest = in_new_process(teams_scratch, 1);
  double all = in_new_process(teams_scratch, TEN);
  snprintf(theirs, sizeof theirs, "raw C API: %.1f", in_new_process(teams_scratch, -TEN));
  row(theirs, all, "", "", "Ten ONNX models in turn: MiB of scratch");
  row("", all / largest, "", "<= 1.15", "Ten ONNX models in turn: scratch over the largest one's");
  compare_times((side[]){{take_turns, open_team(TEN, false)},
                         {take_turns, open_team(TEN, true)},
                         {take_turns, open_team(TEN, true)}},
                "<= 1.02", "Ten ONNX models in turn: time");
}

/* ---- With no call ---------------------------------------------------------------------------- */

static double ms_for_a_run(const session *ours) {
  double start = seconds_now();
  session_run(ours);
  return 1e3 * (seconds_now() - start);
}

/* With `pause_ms` before each. */
static double median_run(const session *ours, int count, int pause_ms) {
  double times[64];
  for (int i = 0; i < count; i++) {
    usleep((useconds_t)pause_ms * 1000);
    times[i] = ms_for_a_run(ours);
  }
  return quantile(times, count, 0.5);
}

static void count_event(void *count, const tn_event *event) {
  (void)event;
  ++*(_Atomic int *)count;
}

static void leave_idle(const char *name, const char *how, uint32_t flags) {
  session ours;
  session_prepare(&ours, workload_named(name));
  fill_cache(&ours);
  int threads = thread_count();
  int64_t baseline = resident_bytes();
  session_load(&ours, 1, flags);
  median_run(&ours, 7, 0);
  double held = mib_since(baseline);
  sleep(15);
  double left = mib_since(baseline);
  row("", held, "", "", "%s%s: private MiB while it runs", name, how);
  row("", 100 * left / held, "", flags ? "" : "<= 5", "%s%s: %% of that 15 s later", name, how);
  row("", thread_count() - threads, "", "0", "%s%s: threads by then", name, how);
  session_end(&ours);
}

/* The wait is shortened, so that it can be done many times. */
static void run_after_idling(const char *name) {
  enum { TIMES = 15 };
  double ratios[TIMES];
  session ours;
  _Atomic int trims = 0;
  tn_listener listener;
  session_prepare(&ours, workload_named(name));
  fill_cache(&ours);
  session_load(&ours, 1, 0);
  must(tn_listener_add(TN_EVENT_TRIMMED, count_event, &trims, &listener, &error), &error);
  tn_set_idle_trim(50);
  for (int i = 0; i < TIMES; i++) {
    session_run(&ours);
    double warm = ms_for_a_run(&ours);
    for (int before = trims; atomic_load(&trims) == before;) {
      usleep(20000);
    }
    ratios[i] = ms_for_a_run(&ours) / warm;
  }
  row("", quantile(ratios, TIMES, 0.5), "", "<= 2", "%s: a run after idling over a warm one", name);
  tn_set_idle_trim(10000);
  tn_listener_remove(listener);
  session_end(&ours);
}

static void run_now_and_then(const char *name) {
  static const int plans[][2] = {{33, 63}, {1000, 13}, {5000, 5}};
  session ours;
  _Atomic int trims = 0;
  tn_listener listener;
  session_prepare(&ours, workload_named(name));
  session_load(&ours, 1, 0);
  must(tn_listener_add(TN_EVENT_TRIMMED, count_event, &trims, &listener, &error), &error);
  for (size_t i = 0; i < sizeof plans / sizeof *plans; i++) {
    double times[2];
    for (int on = 0; on < 2; on++) {
      tn_set_idle_trim(on ? 10000 : 0);
      session_run(&ours);
      times[on] = median_run(&ours, plans[i][1], plans[i][0]);
    }
    row("", trims, "", "0", "%s, %d ms apart: trims", name, plans[i][0]);
    row("", times[1] / times[0], "", "", "%s, %d ms apart: time over that with no idle trim", name,
        plans[i][0]);
  }
  tn_listener_remove(listener);
  session_end(&ours);
}

void bench_idle(void) {
  static const char *const names[] = {"OCR", "Pose", "Pose on LiteRT"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if (is_wanted(names[i])) {
      leave_idle(names[i], "", 0);
      leave_idle(names[i], ", isolated", TN_LOAD_ISOLATE);
    }
    if (is_wanted("next run")) {
      run_after_idling(names[i]);
    }
  }
  if (is_wanted("now and then")) {
    run_now_and_then("OCR recognition");
    run_now_and_then("Hand");
  }
}
