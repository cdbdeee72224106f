#include "engines/tflite/lite.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

test_path lite_path(const char *name) {
  test_path path;
  snprintf(path.text, sizeof path.text, BUILD_DIR "/tests/tflite_models/%s.tflite", name);
  if (access(path.text, R_OK) != 0) {
    snprintf(path.text, sizeof path.text, "%.900s/%s.tflite", dev_path("made").text, name);
  }
  if (access(path.text, R_OK) != 0) {
    snprintf(path.text, sizeof path.text, "%.900s/%s.tflite", dev_path("models").text, name);
  }
  return path;
}

test_path classic_library(void) {
#ifdef __aarch64__
  return dev_path("arm64/site/litert_lm/liblitert-lm.so");
#else
  return dev_path("site/litert_lm/liblitert-lm.so");
#endif
}

tn_status try_load(const char *engine, const char *name, tn_load_options options, tn_model *model) {
  test_path path = lite_path(name);
  options.size = sizeof options;
  options.path = path.text;
  options.engine = engine;
  options.threads = options.threads ? options.threads : 1;
  return tn_model_load(&options, model, &last_error);
}

tn_model load_on(const char *engine, const char *name) {
  tn_model model;
  assert_ok(try_load(engine, name, (tn_load_options){0}, &model));
  return model;
}

tn_model load_prepared(const char *engine, const char *name) {
  test_path cache = scratch_path("cache");
  tn_model model;
  tn_info *info;
  assert_ok(try_load(engine, name, (tn_load_options){.cache_folder = cache.text}, &model));
  assert_ok(tn_model_prepare(model, &last_error));
  assert_ok(tn_model_info(model, &info, &last_error));
  assert_true(info->prepared);
  tn_free(info);
  return model;
}

tn_status try_floats(tn_model model, uint32_t rank, const int64_t *shape, const float *x,
                     tn_value *y) {
  tn_io input = {.value = make_tensor(TN_FLOAT32, rank, shape, x)};
  tn_io output = {0};
  tn_status status = run_model(model, &input, 1, &output, 1);
  release_all(&input, 1);
  if (y) {
    *y = output.value;
  } else {
    release_all(&output, 1);
  }
  return status;
}

void assert_floats(tn_value value, size_t count, const float *expected) {
  tn_value_info info = look_at(value);
  assert_int_equal(info.count, count);
  for (size_t i = 0; i < count; i++) {
    assert_float_equal(((const float *)info.data)[i], expected[i], 0);
  }
}

void assert_gives(tn_model model, uint32_t rank, const int64_t *shape, const float *x, size_t count,
                  const float *expected) {
  tn_value y;
  assert_ok(try_floats(model, rank, shape, x, &y));
  assert_floats(y, count, expected);
  tn_value_release(y);
}

void assert_delegates(tn_model model, const char *expected) {
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  char joined[2048] = "";
  for (size_t i = 0; i < info->delegate_count; i++) {
    size_t length = strlen(joined);
    snprintf(joined + length, sizeof joined - length, "%s%s", i ? " " : "", info->delegates[i]);
  }
  tn_free(info);
  assert_string_equal(joined, expected);
}

bool is_stateful(tn_model model) {
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  bool stateful = info->stateful;
  tn_free(info);
  return stateful;
}

void *plugin_symbol(const char *name) {
  void *library = dlopen(PLUGIN, RTLD_NOW | RTLD_LOCAL);
  assert_non_null(library);
  return dlsym(library, name);
}

plugin_journal *fresh_journal(void) {
  return memset(plugin_symbol("journal"), 0, sizeof(plugin_journal));
}
