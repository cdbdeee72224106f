#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "helpers.h"

static void check_everywhere(tn_model model) {
  tn_io in[] = {{.value = make_tensor(TN_FLOAT32, SHAPE(2048), NULL)},
                {.value = make_tensor(TN_BOOL, 0, NULL, (bool[]){true})}};
  tn_io out = {0};
  assert_ok(run_model(model, in, 2, &out, 1));
  tn_value_info y = look_at(out.value);
  assert_int_equal(y.shape[1], 1024);
  for (size_t i = 0; i < y.count; i++) {
    assert_true(((float *)y.data)[i] == 1111);
  }
  release_all(in, 2);
  release_all(&out, 1);
}

static void external_data_may_be_anywhere_in_the_model(void **state) {
  (void)state;
  test_path path = onnx_path("everywhere");
  tn_buffer bytes = {0};
  void *data = read_file(path.text, &bytes.bytes);
  bytes.data = data;
  const tn_load_options ways[] = {{.path = path.text},
                                  {.path = path.text, .flags = TN_LOAD_MAP},
                                  {.bytes = bytes, .folder = ONNX_MODELS}};
  tn_model model;
  for (int i = 0; i < 3; i++) {
    assert_ok(try_load(ways[i], &model));
    check_everywhere(model);
    tn_model_dispose(model, 0);
  }
  assert_int_not_equal(try_load((tn_load_options){.bytes = bytes}, &model), TN_OK);
  assert_contains(last_error.message, "one.bin");
  free(data);
}

static void an_external_files_name_may_start_with_a_dot(void **state) {
  (void)state;
  tn_model model = load("dotted");
  tn_value y = run_one(model, make_tensor(TN_FLOAT32, SHAPE(2048), NULL));
  assert_true(((float *)look_at(y).data)[2047] == 7);
  tn_value_release(y);
  tn_model_dispose(model, 0);
}

static void bad_external_data_is_named(void **state) {
  (void)state;
  tn_model model;
  assert_fails(try_load_with("absent", NULL, 0, &model), TN_NOT_FOUND, "absent.bin");
  assert_fails(try_load_with("mistyped_location", NULL, 0, &model), TN_NOT_FOUND, "absent.bin");
  assert_fails(try_load_with("past_the_end", NULL, 0, &model), TN_BAD_MODEL, "w.bin");
  assert_fails(try_load_with("negative_offset", NULL, 0, &model), TN_BAD_MODEL, "offset");
  assert_int_not_equal(try_load_with("branch_escapes", NULL, 0, &model), TN_OK);
  assert_contains(last_error.message, "../onnx_outside.bin");
  assert_fails(try_load_with("large_escapes", NULL, 0, &model), TN_BAD_MODEL, "outside its folder");
}

static void external_files_are_let_go_and_fingerprinted(void **state) {
  (void)state;
  const char *names[] = {"everywhere.onnx", "one.bin", "more/ten.bin", "branch.bin"};
  mkdir(scratch_path("more").text, 0700);
  for (int changed = 1; changed < 4; changed++) {
    for (int i = 0; i < 4; i++) {
      char from[1024];
      size_t bytes;
      snprintf(from, sizeof from, ONNX_MODELS "/%s", names[i]);
      void *data = read_file(from, &bytes);
      write_file(scratch_path(names[i]).text, data, bytes);
      free(data);
    }
    test_path path = scratch_path(names[0]);
    tn_model model;
    assert_ok(try_load((tn_load_options){.path = path.text}, &model));
    write_file(scratch_path(names[changed]).text, "", 0);
    check_everywhere(model);
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_fails(tn_model_resume(model, 0, &last_error), TN_MODEL_CHANGED, names[changed]);
    tn_model_dispose(model, 0);
  }
}

/* Writes to the model's file from the engine's log, just before the engine reads it. */
typedef struct {
  test_path path;
  void *weight; /* within `data` */
  void *data;
  size_t bytes;
  bool undo; /* once the engine has read it */
  int writes;
} meddler;

static void write_weight(meddler *m, float value) {
  memcpy(m->weight, &value, sizeof value);
  write_file(m->path.text, m->data, m->bytes);
  m->writes++;
}

static void meddle(void *context, const tn_event *event) {
  meddler *m = context;
  if (m->writes == 0 && strstr(event->message, "Session Options")) {
    write_weight(m, 9);
  } else if (m->writes == 1 && m->undo && strstr(event->message, "Initializing session")) {
    write_weight(m, 4);
  }
}

static void a_large_model_that_changes_as_it_loads_is_read_again(void **state) {
  (void)state;
  for (int undo = 0; undo < 2; undo++) {
    meddler m = {.path = scratch_path("large.onnx"), .undo = undo};
    m.data = read_file(onnx_path("large").text, &m.bytes);
    m.weight = memmem(m.data, m.bytes, (float[]){4, 4}, 2 * sizeof(float));
    write_file(m.path.text, m.data, m.bytes);
    tn_listener listener;
    tn_model model;
    assert_ok(tn_listener_add(TN_EVENT_LOG, meddle, &m, &listener, &last_error));
    int files = open_file_count();
    tn_status status = try_load((tn_load_options){.path = m.path.text,
                                                  .settings = &(tn_setting){"onnx.log_level", "1"},
                                                  .setting_count = 1},
                                &model);
    tn_listener_remove(listener);
    assert_int_equal(m.writes, 1 + undo);
    assert_int_equal(open_file_count(), files);
    assert_ok(status);
    check_floats(run_one(model, FLOATS(1)), undo ? 3 : 4);
    assert_ok(tn_model_suspend(model, 0, &last_error)); /* it has the fingerprint of what it read */
    check_floats(run_one(model, FLOATS(1)), undo ? 3 : 4);
    tn_model_dispose(model, 0);
    free(m.data);
  }
}

static void a_large_model_is_folded_saved_and_resumed(void **state) {
  (void)state;
  test_path saved = scratch_path("saved.onnx");
  tn_model models[] = {
      load("large"), load_with("large", SETTINGS({"onnx.save_optimized", saved.text})), {0}};
  assert_ok(try_load((tn_load_options){.path = saved.text}, &models[2]));
  assert_int_equal(mapped_bytes("large.onnx"), 0);
  for (int i = 0; i < 3; i++) {
    check_floats(run_one(models[i], FLOATS(1)), 3);
    assert_ok(tn_model_suspend(models[i], 0, &last_error));
    check_floats(run_one(models[i], FLOATS(2)), 4);
    tn_model_dispose(models[i], 0);
  }
}

static void what_the_engine_lacks_is_named(void **state) {
  (void)state;
  tn_model model;
  assert_fails(try_load_with("no_kernel", NULL, 0, &model), TN_UNSUPPORTED, "Erf");
  assert_fails(try_load_with("future_opset", NULL, 0, &model), TN_UNSUPPORTED, "99");
  assert_fails(try_load_with("large_future_opset", NULL, 0, &model), TN_UNSUPPORTED, "99");
  assert_null(strstr(last_error.message, "/proc/"));
  assert_fails(try_load_with("sparse", NULL, 0, &model), TN_UNSUPPORTED, "sparse");
}

static void a_model_cut_short_is_an_error(void **state) {
  (void)state;
  size_t bytes;
  void *data = read_file(onnx_path("everywhere").text, &bytes);
  for (size_t kept = 1; kept < bytes; kept++) {
    tn_model model;
    tn_load_options options = {.bytes = {.data = data, .bytes = kept}, .folder = ONNX_MODELS};
    assert_int_not_equal(try_load(options, &model), TN_OK);
  }
  free(data);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(external_data_may_be_anywhere_in_the_model),
      cmocka_unit_test(an_external_files_name_may_start_with_a_dot),
      cmocka_unit_test(bad_external_data_is_named),
      cmocka_unit_test(external_files_are_let_go_and_fingerprinted),
      cmocka_unit_test(a_large_model_that_changes_as_it_loads_is_read_again),
      cmocka_unit_test(a_large_model_is_folded_saved_and_resumed),
      cmocka_unit_test(what_the_engine_lacks_is_named),
      cmocka_unit_test(a_model_cut_short_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
