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

static void bad_external_data_is_named(void **state) {
  (void)state;
  tn_model model;
  assert_fails(try_load_with("absent", NULL, 0, &model), TN_NOT_FOUND, "absent.bin");
  assert_fails(try_load_with("past_the_end", NULL, 0, &model), TN_BAD_MODEL, "w.bin");
  assert_fails(try_load_with("negative_offset", NULL, 0, &model), TN_BAD_MODEL, "offset");
  assert_int_not_equal(try_load_with("branch_escapes", NULL, 0, &model), TN_OK);
  assert_contains(last_error.message, "../onnx_outside.bin");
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

static void what_the_engine_lacks_is_named(void **state) {
  (void)state;
  tn_model model;
  assert_fails(try_load_with("no_kernel", NULL, 0, &model), TN_UNSUPPORTED, "Erf");
  assert_fails(try_load_with("future_opset", NULL, 0, &model), TN_UNSUPPORTED, "99");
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
      cmocka_unit_test(bad_external_data_is_named),
      cmocka_unit_test(external_files_are_let_go_and_fingerprinted),
      cmocka_unit_test(what_the_engine_lacks_is_named),
      cmocka_unit_test(a_model_cut_short_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
