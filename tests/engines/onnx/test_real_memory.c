/* Real models beside the engine's defaults. Each side is measured in a fresh process. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"
#include "raw/raw.h"

typedef struct {
  const char *file;
  size_t input_count;
  tn_dtype dtype;
  uint32_t rank;
  int64_t shape[4];
} workload;

static const workload tiny = {"models/tiny.onnx", 2, TN_FLOAT32, 3, {3, 4, 5}};
static const workload ocr = {"models/ocr_det.onnx", 1, TN_FLOAT32, 4, {1, 3, 960, 960}};
static const workload minilm = {"models/minilm.onnx", 3, TN_INT64, 2, {32, 32}};
static const workload small = {"models/ocr_rec.onnx", 1, TN_FLOAT32, 4, {1, 3, 48, 320}};
static const workload smaller = {"models/ocr_cls.onnx", 1, TN_FLOAT32, 4, {1, 3, 48, 192}};

/* In MiB. The peak is taken with the last run's output still held. */
typedef struct {
  double loading, loaded, peak, reported, trimmed, output, left_with_output, left;
} figures;

typedef struct {
  const workload *work;
  uint32_t threads;
  tn_io inputs[3], output;
  tn_model model;
  int64_t baseline;
  figures seen;
} trial;

static double growth(const trial *t) { return (double)(resident_bytes() - t->baseline) / MIB; }

static double highest(const trial *t) {
  return (double)(peak_resident_bytes() - t->baseline) / MIB;
}

static void *load_step(void *context) {
  trial *t = context;
  test_path path = dev_path(t->work->file);
  assert_ok(try_load((tn_load_options){.path = path.text, .threads = t->threads}, &t->model));
  t->seen.loading = highest(t);
  t->seen.loaded = growth(t);
  return NULL;
}

static void *run_step(void *context) {
  trial *t = context;
  for (int i = 0; i < 2; i++) {
    release_all(&t->output, 1);
    assert_ok(run_model(t->model, t->inputs, t->work->input_count, &t->output, 1));
  }
  t->seen.output = (double)look_at(t->output.value).bytes / MIB;
  tn_memory memory = memory_of(t->model);
  t->seen.reported = (double)memory.total.now / MIB;
  t->seen.peak = growth(t);
  return NULL;
}

static void *dispose_step(void *context) {
  trial *t = context;
  tn_model_dispose(t->model, 0);
  t->seen.left_with_output = growth(t);
  release_all(&t->output, 1);
  t->seen.left = growth(t);
  return NULL;
}

static void *trim_step(void *context) {
  trial *t = context;
  assert_ok(tn_model_trim(t->model, &last_error));
  t->seen.trimmed = growth(t) - t->seen.output;
  return NULL;
}

/* Each step's thread lives on, so that the next cannot inherit its part of the C heap. */
typedef struct {
  void *(*step)(void *);
  trial *t;
  pthread_barrier_t done;
} stepper;

static void *take_step(void *context) {
  stepper *e = context;
  e->step(e->t);
  pthread_barrier_wait(&e->done);
  pause();
  return NULL;
}

static void through_tenure(trial *t, bool off_main) {
  static stepper steppers[4];
  void *(*steps[])(void *) = {load_step, run_step, off_main ? NULL : trim_step, dispose_step};
  for (int i = 0; i < 4; i++) {
    if (!off_main) {
      steps[i](t);
    } else if (steps[i]) {
      pthread_t thread;
      steppers[i] = (stepper){.step = steps[i], .t = t};
      pthread_barrier_init(&steppers[i].done, NULL, 2);
      pthread_create(&thread, NULL, take_step, &steppers[i]);
      pthread_barrier_wait(&steppers[i].done);
    }
  }
}

static void through_raw(trial *t) {
  raw_input inputs[3];
  for (size_t i = 0; i < t->work->input_count; i++) {
    tn_value_info x = look_at(t->inputs[i].value);
    inputs[i] = (raw_input){"", x.dtype, x.rank, x.shape, x.data, x.bytes};
  }
  tn_engine_info *engine;
  assert_ok(tn_engine_start("onnx", NULL, &engine, &last_error));
  void *peer = raw_onnx.open(engine->library, dev_path(t->work->file).text, t->threads, inputs,
                             t->work->input_count);
  t->seen.loading = highest(t);
  raw_onnx.run(peer);
  raw_onnx.run(peer);
  t->seen.peak = growth(t);
}

static trial prepare(const workload *work, uint32_t threads) {
  trial t = {.work = work, .threads = threads};
  for (size_t i = 0; i < work->input_count; i++) {
    t.inputs[i].value = make_tensor(work->dtype, work->rank, work->shape, NULL);
    memset(look_at(t.inputs[i].value).data, 0, look_at(t.inputs[i].value).bytes);
  }
  t.baseline = resident_bytes();
  reset_peak();
  return t;
}

typedef enum { RAW, ON_MAIN, OFF_MAIN } side;

static figures measure(const workload *work, uint32_t threads, side which) {
  int ends[2], status;
  figures seen = {0};
  assert_int_equal(pipe(ends), 0);
  pid_t child = fork();
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    trial t = prepare(&tiny, 1);
    through_tenure(&t, false);
    t = prepare(work, threads);
    if (which == RAW) {
      through_raw(&t);
    } else {
      through_tenure(&t, which == OFF_MAIN);
    }
    _exit(write(ends[1], &t.seen, sizeof t.seen) != sizeof t.seen);
  }
  close(ends[1]);
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(read(ends[0], &seen, sizeof seen), sizeof seen);
  close(ends[0]);
  return seen;
}

static void check(const workload *work, double share, double extra) {
  for (uint32_t threads = 1; threads <= 2; threads++) {
    figures raw = measure(work, threads, RAW);
    figures ours = measure(work, threads, ON_MAIN);
    print_message(
        "%s, %u: default %.1f; loaded %.1f, peak %.1f, reported %.1f, trimmed %.1f, "
        "left %.2f\n",
        work->file, threads, raw.peak, ours.loaded, ours.peak, ours.reported, ours.trimmed,
        ours.left);
    assert_at_most(ours.peak, raw.peak * share + extra);
    assert_at_most(ours.trimmed, ours.loaded + 0.05 * ours.peak);
    assert_at_most(ours.reported, ours.peak * 1.1);
    assert_at_most(ours.peak * 0.9, ours.reported + 0.5); /* holes in the heap are in no figure */
    assert_at_most(ours.left_with_output, ours.output + 1);
  }
}

static void ocr_takes_under_half(void **state) { (void)state, check(&ocr, 0.45, 0); }
static void minilm_takes_no_more(void **state) { (void)state, check(&minilm, 1, 1); }
static void a_small_model_takes_no_more(void **state) { (void)state, check(&small, 1, 1); }
static void a_smaller_one_takes_no_more(void **state) { (void)state, check(&smaller, 1, 1); }

static void loading_peaks_no_higher(void **state) {
  (void)state;
  figures raw = measure(&minilm, 1, RAW);
  figures ours = measure(&minilm, 1, ON_MAIN);
  print_message("loading peaks at %.1f, default %.1f; then holds %.1f\n", ours.loading, raw.loading,
                ours.loaded);
  assert_at_most(ours.loading, raw.loading * 1.02);
}

static void dispose_returns_ocr_on_any_thread(void **state) {
  (void)state;
  for (side which = ON_MAIN; which <= OFF_MAIN; which++) {
    figures ours = measure(&ocr, 2, which);
    print_message("left %.2f of %.1f\n", ours.left, ours.peak);
    assert_at_most(ours.left, 0.01 * ours.peak);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ocr_takes_under_half),
      cmocka_unit_test(minilm_takes_no_more),
      cmocka_unit_test(a_small_model_takes_no_more),
      cmocka_unit_test(a_smaller_one_takes_no_more),
      cmocka_unit_test(loading_peaks_no_higher),
      cmocka_unit_test(dispose_returns_ocr_on_any_thread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
