/* Paths that lead to no model, or to one for another engine. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fake/fake.h"

TEST(a_file_that_is_no_model_is_told_what_it_is) {
#define FILE_OF(text, words) \
  { text, sizeof(text) - 1, words }
  static const struct {
    const char *data;
    size_t bytes;
    const char *words;
  } files[] = {
      FILE_OF("", "is empty"),
      FILE_OF("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
      FILE_OF("\xEF\xBB\xBF\n <!DOCTYPE html>", "web page"),
      FILE_OF("{\"format\": \"layers-model\"}", "JSON"),
      FILE_OF("Entry not found", "plain text"),
      FILE_OF("a\tb\r\n", "plain text"),
      FILE_OF("\x0A\x02\x08\x01", "truncated"),
      FILE_OF("\x12\x02\x08\x01", "truncated"),
      FILE_OF("\x1F\x8B\x08\0", "gzip"),
      FILE_OF("PK\3\4 model.onnx", "a zip archive"),
      FILE_OF("\0\0PK\3\4 hand_detector.tflite", "MediaPipe .task bundle"),
      FILE_OF("\0\0\0\0PK\3\4 TF_LITE_PREFILL_DECODE", "MediaPipe .task bundle"),
      FILE_OF("PK\3\4 pose_detector.tflite", "load one of the .tflite files"),
      FILE_OF("PK\3\4 archive/data.pkl", "PyTorch"),
      FILE_OF("PK\3\4 model.weights.h5", "Keras"),
      FILE_OF("\x89HDF\r\n", "Keras"),
      FILE_OF("\x10\0\0\0\0\0\0\0{\"a\":1}", "safetensors"),
      FILE_OF("\x08\x07\x3A\x7F\x0A\x01\x02\x03", "truncated"),
      FILE_OF("\xFE\xED\x01\x02\x03\x04\x05\x06", "nor any file"),
  };
  tn_model model;
  test_path path = scratch_path("model.onnx");
  for (size_t i = 0; i < TN_COUNT(files); i++) {
    write_file(path.text, files[i].data, files[i].bytes);
    assert_fails(load_path(path.text, NULL, &model), TN_BAD_MODEL, files[i].words);
  }
}

TEST(a_path_that_is_no_file_is_told_why) {
  tn_model model;
  assert_fails(load_path(scratch_path("").text, NULL, &model), TN_BAD_MODEL, "saved_model.pb");
  assert_fails(load_path("https://localhost/m.onnx", NULL, &model), TN_NOT_FOUND, "download");
  assert_int_equal(mkfifo(scratch_path("pipe").text, 0600), 0);
  assert_fails(load_path(scratch_path("pipe").text, NULL, &model), TN_NOT_FOUND, "not a regular");
}

TEST(a_large_file_is_judged_by_its_ends) {
  enum { BYTES = 1 << 20 };
  char *file = test_calloc(BYTES, 1);
  tn_load_options options = {.size = sizeof options, .bytes = {.data = file, .bytes = BYTES}};
  memset(file, 'P', 512);
  assert_fails(tn_model_load(&options, &(tn_model){0}, E), TN_BAD_MODEL, "plain text");
  file[1] = 'K';
  memcpy(file + BYTES - 100, "data.pkl", sizeof "data.pkl");
  assert_fails(tn_model_load(&options, &(tn_model){0}, E), TN_BAD_MODEL, "PyTorch");
  options.bytes.bytes = BYTES / 2;
  assert_fails(tn_model_load(&options, &(tn_model){0}, E), TN_BAD_MODEL, "is a zip archive");
  options.bytes.bytes = 0;
  assert_fails(tn_model_load(&options, &(tn_model){0}, E), TN_BAD_MODEL, "empty");
  test_free(file);
}

TEST(the_wrong_engine_is_told_what_the_model_is) {
  static const char *const cases[][3] = {
      {"made/add.onnx", "tflite", "is an ONNX model"},
      {"made/add.tflite", "onnx", "is a TFLite model"},
      {"made/add.savedmodel", "onnx", "is a TensorFlow SavedModel"},
      {"made/frozen.pb", "litert", "is a frozen TensorFlow graph"}};
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    assert_fails(load_path(dev_path(cases[i][0]).text, cases[i][1], &(tn_model){0}), TN_UNSUPPORTED,
                 cases[i][2]);
  }
}

TEST(a_huge_file_is_judged_without_being_read) {
  static const char *const cases[][2] = {
      {"GGUF", "a GGUF file"}, {"\x08\x09", "over 2 GiB"}, {"....TFL3", "budget"}};
  test_path path = scratch_path("huge");
  assert_ok(tn_set_budget(1 << 20, 0, E)); /* which stops the one that may be so large */
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    write_file(path.text, cases[i][0], strlen(cases[i][0]));
    assert_int_equal(truncate(path.text, 3LL << 30), 0);
    assert_fails(load_path(path.text, NULL, &(tn_model){0}), i < 2 ? TN_BAD_MODEL : TN_OVER_BUDGET,
                 cases[i][1]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_file_that_is_no_model_is_told_what_it_is),
      fake_test(a_path_that_is_no_file_is_told_why),
      fake_test(a_large_file_is_judged_by_its_ends),
      fake_test(the_wrong_engine_is_told_what_the_model_is),
      fake_test(a_huge_file_is_judged_without_being_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
