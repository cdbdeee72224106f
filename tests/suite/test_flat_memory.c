/* Paths that are taken again and again leave nothing behind. */
#include "suite/crowd.h"

#ifdef _WIN32
enum { LATE_FILES = 1 }; /* an event that appears once, when threads first contend, and stays */
#else
enum { LATE_FILES = 0 };
#endif

typedef struct {
  int64_t resident;
  int64_t heap; /* in use: finer than pages, and not hidden by free ones that are reused */
  int threads;
  int files;
} footprint;

static footprint measure(void) {
  int64_t heap = trim_heap();
  return (footprint){resident_bytes(), heap, thread_count(), open_file_count()};
}

/* The smallest block that the C library gives takes 32 bytes, so one lost in each round shows. */
static void assert_flat(void (*path)(void), int count) {
  for (int i = 0; i < 2 + count / 10; i++) {
    path();
  }
  footprint before = measure();
  for (int i = 0; i < count; i++) {
    path();
  }
  footprint after = measure();
  /* tenure's own threads end a moment after their work. */
  for (int i = 0; i < 1000 && after.threads > before.threads; i++) {
    sleep_ms(5);
    after = measure();
  }
  print_message("%d rounds: %+.2f MiB resident, %+lld bytes in use\n", count,
                (double)(after.resident - before.resident) / MIB,
                (long long)(after.heap - before.heap));
  assert_at_most((double)(after.resident - before.resident) / MIB, engine->residue_mib);
  assert_at_most(after.heap - before.heap, 128 * 1024 + 8 * count);
  assert_at_most(after.threads, before.threads);
  assert_at_most(after.files, before.files + LATE_FILES);
}

static tn_model model;
static tn_io inputs[2];
static tn_load_options options;
static test_path path;

static void choose(const char *name) {
  path = made(name);
  options = options_for(path.text);
}

static void cycle_small(void) {
  tn_model loaded = load_with(&options);
  assert_ok(try_batch(loaded, 1));
  tn_model_dispose(loaded, 0);
}

TEST(cycles_of_load_run_and_dispose) {
  choose("batch");
  options.threads = 2;
  assert_flat(cycle_small, load_rounds(400, 1000));
}

static void cycle_big(void) {
  tn_model loaded = load("big");
  tn_value_release(run_one(loaded, ramp(SHAPE(1, 512))));
  tn_model_dispose(loaded, 0);
}

TEST(cycles_of_a_large_model) { assert_flat(cycle_big, rounds(1, 10)); }

static void suspend_and_run(void) {
  assert_ok(tn_model_trim(model, &last_error));
  assert_ok(try_batch(model, 1));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 2));
}

TEST(cycles_of_trim_and_suspend) {
  model = load("batch");
  assert_flat(suspend_and_run, load_rounds(150, 1000));
}

static void replace_under_a_crowd(void) {
  crowd_start(load_with(&options), 4);
  for (int i = 0; i < 10; i++) {
    crowd_replace(&options, 0);
  }
  crowd_stop();
  assert_int_equal(tn_model_list(&model, 1), 1);
  tn_model_dispose(model, 0);
}

TEST(replacing_a_model_that_four_threads_are_running) {
  choose(engine->single_file);
  assert_flat(replace_under_a_crowd, load_rounds(50, 100));
}

static void read_everything(void) {
  tn_info *info = info_of(model);
  char *json = NULL;
  assert_true(info->metadata_count >= 2);
  assert_ok(tn_info_json(info, &json, &last_error));
  tn_free(json);
  tn_free(info);
  void *recipe = NULL;
  size_t bytes = 0;
  assert_ok(tn_model_recipe(model, &recipe, &bytes, &last_error));
  tn_free(recipe);
  memory_of(model);
  tn_engine_info *library = NULL;
  if (!isolated()) {
    assert_ok(tn_engine_start(engine->name, NULL, &library, &last_error));
  }
  tn_free(library);
}

TEST(info_and_metadata) {
  model = load("metadata");
  assert_flat(read_everything, rounds(20000, 100000));
}

static void run_numbers(void) { assert_ok(try_batch(model, 1)); }

TEST(runs_of_numbers) {
  model = load("batch");
  assert_flat(run_numbers, rounds(20000, 1000000));
}

static void run_strings(void) {
  const tn_string text[] = {{"a string too long to be stored in place", 39}, {"", 0}};
  tn_value_release(run_one(model, make_tensor(TN_STRING, SHAPE(2), text)));
}

TEST(runs_of_strings) {
  model = load("identity_string");
  assert_flat(run_strings, rounds(20000, 100000));
}

static void fail_at_each_stage(void) {
  static const tn_setting unknown[] = {
      {"onnx.no", "1"}, {"tflite.no", "1"}, {"litert.no", "1"}, {"tensorflow.no", "1"}};
  int32_t *index = look_at(inputs[0].value).data;
  tn_io y = {0};
  assert_fails(run_model(model, inputs, 1, &y, 1), TN_INVALID_ARGUMENT, "\"x\"");
  tn_run run = {.size = sizeof run,
                .inputs = inputs,
                .input_count = 2,
                .settings = unknown,
                .setting_count = COUNT(unknown)};
  assert_fails(tn_model_run(model, &run, &last_error), TN_INVALID_ARGUMENT, ".no");
  *index = -100;
  assert_fails(run_model(model, inputs, 2, &y, 1), TN_ENGINE_FAILED, "");
  *index = 1;
  tn_io misfit = {.value = FLOATS(0, 0)};
  assert_fails(run_model(model, inputs, 2, &misfit, 1), TN_INVALID_ARGUMENT, "");
  assert_ok(run_model(model, inputs, 2, &y, 1));
  assert_floats(y.value, 6);
  release_all(&misfit, 1);
  release_all(&y, 1);
}

TEST(runs_that_fail_at_each_stage) {
  model = load("fails");
  inputs[0].value = one_int(0);
  inputs[1].value = FLOATS(5, 6, 7, 8);
  assert_flat(fail_at_each_stage, rounds(10000, 100000));
  release_all(inputs, 2);
}

static void fail_to_load(void) {
  assert_fails(tn_model_load(&options, &model, &last_error), TN_UNSUPPORTED, "NoSuchOp");
}

TEST(loads_that_fail) {
  choose("missing_op");
  assert_flat(fail_to_load, load_rounds(400, 100000 / engine->load_cost));
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(cycles_of_load_run_and_dispose, 0),
      CASE(cycles_of_a_large_model, 0),
      CASE(cycles_of_trim_and_suspend, 0),
      CASE(replacing_a_model_that_four_threads_are_running, 0),
      CASE(info_and_metadata, 0),
      CASE(runs_of_numbers, 0),
      CASE(runs_of_strings, 0),
      CASE(runs_that_fail_at_each_stage, 0),
      CASE(loads_that_fail, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
