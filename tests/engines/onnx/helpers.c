#include "helpers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

test_path onnx_path(const char *name) {
  test_path path;
  snprintf(path.text, sizeof path.text, ONNX_MODELS "/%s.onnx", name);
  if (access(path.text, F_OK) == 0) {
    return path;
  }
  snprintf(path.text, sizeof path.text, "made/%s.onnx", name);
  return dev_path(path.text);
}

tn_status try_load(tn_load_options options, tn_model *model) {
  options.size = sizeof options;
  options.engine = "onnx";
  options.threads = options.threads ? options.threads : 1;
  return tn_model_load(&options, model, &last_error);
}

tn_status try_load_with(const char *name, const tn_setting *settings, size_t count,
                        tn_model *model) {
  test_path path = onnx_path(name);
  return try_load(
      (tn_load_options){.path = path.text, .settings = settings, .setting_count = count}, model);
}

tn_model load_with(const char *name, const tn_setting *settings, size_t count) {
  tn_model model;
  assert_ok(try_load_with(name, settings, count, &model));
  return model;
}

tn_model load(const char *name) { return load_with(name, NULL, 0); }

tn_status try_run(tn_model model, tn_value input, tn_value *output) {
  tn_io in = {.value = input}, out = {0};
  tn_status status = run_model(model, &in, 1, &out, 1);
  tn_value_release(input);
  *output = out.value;
  return status;
}

tn_value run_one(tn_model model, tn_value input) {
  tn_value output;
  assert_ok(try_run(model, input, &output));
  return output;
}

void check_bytes(tn_value value, tn_dtype dtype, const void *data, size_t bytes) {
  tn_value_info info = look_at(value);
  assert_int_equal(info.dtype, dtype);
  assert_int_equal(info.bytes, bytes);
  assert_memory_equal(info.data, data, bytes);
  tn_value_release(value);
}

tn_value int64_of(int64_t value) { return make_tensor(TN_INT64, SHAPE(1), &value); }

tn_memory memory_of(tn_model model) {
  tn_memory memory = {.size = sizeof memory};
  assert_ok(tn_model_memory(model, &memory, &last_error));
  return memory;
}

bool engine_at_least(int minor) {
  tn_engine_info *info;
  assert_ok(tn_engine_start("onnx", NULL, &info, &last_error));
  bool result = strtol(info->version + 2, NULL, 10) >= minor;
  tn_free(info);
  return result;
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char logged[1 << 18];

static void on_log(void *context, const tn_event *event) {
  (void)context;
  pthread_mutex_lock(&log_lock);
  size_t length = strlen(logged);
  snprintf(logged + length, sizeof logged - length, "%d %s\n", event->level, event->message);
  pthread_mutex_unlock(&log_lock);
}

static tn_listener listener;

static void stop_listening(void) { tn_listener_remove(listener); }

const char *take_logs(void) {
  static char taken[sizeof logged];
  if (!listener.id) {
    assert_ok(tn_listener_add(TN_EVENT_LOG, on_log, NULL, &listener, &last_error));
    atexit(stop_listening);
  }
  pthread_mutex_lock(&log_lock);
  memcpy(taken, logged, sizeof taken);
  logged[0] = '\0';
  pthread_mutex_unlock(&log_lock);
  return taken;
}
