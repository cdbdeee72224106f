/* Finding, loading and running the models of tests/models/README.md. */
#include <stdatomic.h>
#include <stdio.h>

#include "os/file.h"
#include "os/folder.h"
#include "suite/suite.h"

test_path made(const char *name) {
  char relative[256];
  bool bare = !strchr(name, '.');
  snprintf(relative, sizeof relative, "made/%s%s%s", name, bare ? "." : "",
           bare ? engine->extension : "");
  return dev_path(relative);
}

tn_load_options options_for(const char *path) {
  static test_path cache;
  if (prepared() && !cache.text[0]) {
    cache = scratch_path("cache");
  }
  return (tn_load_options){.size = sizeof(tn_load_options),
                           .cache_folder = prepared() ? cache.text : NULL,
                           .path = path,
                           .engine = engine->name,
                           .threads = 1,
                           .flags = isolated() ? TN_LOAD_ISOLATE : 0};
}

_Atomic int prepared_count;

bool is_prepared(tn_model model) {
  tn_info *info = info_of(model);
  bool is = info->prepared;
  assert_true(is == !info->unprepared);
  tn_free(info);
  return is;
}

tn_model load_with(const tn_load_options *options) {
  tn_model model;
  assert_ok(tn_model_load(options, &model, &last_error));
  if (prepared() && options->cache_folder && options->cache != TN_CACHE_OFF &&
      !is_prepared(model)) {
    tn_status status = tn_model_prepare(model, &last_error);
    assert_ok(status == TN_UNSUPPORTED ? TN_OK : status);
    prepared_count += is_prepared(model);
  }
  return model;
}

tn_model load_path(const char *path) {
  tn_load_options options = options_for(path);
  return load_with(&options);
}

tn_model load(const char *name) { return load_path(made(name).text); }

tn_info *info_of(tn_model model) {
  tn_info *info = NULL;
  assert_ok(tn_model_info(model, &info, &last_error));
  return info;
}

tn_memory memory_of(tn_model model) {
  tn_memory memory = {.size = sizeof memory};
  assert_ok(tn_model_memory(model, &memory, &last_error));
  return memory;
}

static test_path joined(const char *first, const char *between, const char *second) {
  test_path path;
  assert_in_range(snprintf(path.text, sizeof path.text, "%s%s%s", first, between, second), 0,
                  sizeof path.text - 1);
  return path;
}

static void copy_tree(const char *source, const char *target);

static bool copy_into(void *folder, const char *path) {
  copy_tree(path, joined(folder, "/", tn__path_name(path)).text);
  return true;
}

static void copy_tree(const char *source, const char *target) {
  if (tn__file_kind(source) == TN_FILE_FOLDER) {
    assert_true(tn__folder_make_one(target));
    tn__glob(source, "*", copy_into, (void *)target);
    return;
  }
  size_t bytes = 0;
  void *data = read_file(source, &bytes);
  write_file(target, data, bytes);
  free(data);
}

test_path copy_to_scratch(const char *source, const char *name) {
  test_path target = scratch_path(joined(engine->name, " ", name).text);
  copy_tree(source, target.text);
  return target;
}

test_path main_file_of(const char *model_path) { return joined(model_path, "", engine->main_file); }

tn_value floats(const float *data, size_t count) {
  return make_tensor(TN_FLOAT32, SHAPE((int64_t)count), data);
}

tn_value one_int(int32_t value) { return make_tensor(TN_INT32, SHAPE(1), &value); }

tn_value ramp(uint32_t rank, const int64_t *shape) {
  tn_value value = make_tensor(TN_FLOAT32, rank, shape, NULL);
  tn_value_info tensor = look_at(value);
  for (size_t i = 0; i < tensor.count; i++) {
    ((float *)tensor.data)[i] = (float)i;
  }
  return value;
}

void check_floats(tn_value value, const float *wanted, size_t count, const char *file, int line) {
  tn_value_info tensor = look_at(value);
  _assert_int_equal(tensor.dtype, TN_FLOAT32, file, line);
  _assert_int_equal(tensor.count, count, file, line);
  for (size_t i = 0; i < count; i++) {
    float got = ((const float *)tensor.data)[i];
    if (got != wanted[i]) {
      print_error("element %zu is %g, not %g\n", i, got, wanted[i]);
      _fail(file, line);
    }
  }
}

void check_shape(tn_value value, uint32_t rank, const int64_t *shape, const char *file, int line) {
  tn_value_info tensor = look_at(value);
  _assert_int_equal(tensor.rank, rank, file, line);
  _assert_memory_equal(tensor.shape, shape, rank * sizeof *shape, file, line);
}

static tn_run run_of(const tn_run *options, tn_io ios[2]) {
  tn_run run = options ? *options : (tn_run){0};
  run.size = sizeof run;
  run.inputs = &ios[0];
  run.outputs = &ios[1];
  run.input_count = run.output_count = 1;
  return run;
}

tn_status try_one(tn_model model, const tn_run *run, tn_value input, tn_value *output) {
  tn_io ios[2] = {{.value = input}};
  tn_run whole = run_of(run, ios);
  tn_status status = tn_model_run(model, &whole, &last_error);
  tn_value_release(input);
  if (output) {
    *output = ios[1].value;
  } else {
    tn_value_release(ios[1].value);
  }
  return status;
}

tn_value run_one(tn_model model, tn_value input) {
  tn_value output;
  assert_ok(try_one(model, NULL, input, &output));
  return output;
}

tn_status try_batch(tn_model model, int seed) {
  float row[3] = {(float)(seed % 100000), 1, 2};
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = TN_FLOAT32,
                               .rank = 2,
                               .shape = (int64_t[]){1, 3},
                               .buffer = {.data = row, .bytes = sizeof row}};
  tn_value input;
  tn_value output = {0};
  tn_value_info y = {.size = sizeof y};
  tn_status status = tn_tensor_create(&options, &input, &last_error);
  status = status == TN_OK ? try_one(model, NULL, input, &output) : status;
  status = status == TN_OK ? tn_value_get(output, &y, &last_error) : status;
  for (size_t i = 0; status == TN_OK && i < 3; i++) {
    if (y.count != 3 || ((float *)y.data)[i] != 2 * row[i] + 1) {
      snprintf(last_error.message, sizeof last_error.message, "a wrong answer");
      status = TN_ENGINE_FAILED;
    }
  }
  tn_value_release(output);
  return status;
}

void assert_batch_answer(tn_value y, int64_t rows) {
  tn_value_info seen = look_at(y);
  bool right = seen.count == (size_t)rows * 3;
  for (size_t i = 0; i < seen.count; i++) {
    right &= ((float *)seen.data)[i] == (float)(2 * i + 1);
  }
  assert_true(right);
  tn_value_release(y);
}

static void finish(void *context, const tn_result *result) {
  pending_run *pending = context;
  pending->status = result->status;
  pending->output = result->status == TN_OK ? result->outputs[0].value : (tn_value){0};
  atomic_store(&pending->done, true);
}

void submit_one(tn_model model, const tn_run *run, tn_value input, pending_run *pending) {
  tn_io ios[2] = {{.value = input}};
  tn_run whole = run_of(run, ios);
  atomic_store(&pending->done, false);
  assert_ok(tn_model_submit(model, &whole, finish, pending, &last_error));
  tn_value_release(input);
}

tn_status wait_for(pending_run *pending) {
  while (!atomic_load(&pending->done)) {
    sleep_ms(1);
  }
  return pending->status;
}
