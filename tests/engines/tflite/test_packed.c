/* The files in the zip that ends a .tflite. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engines/tflite/lite.h"
#include "source/inflate.h"
#include "source/zip.h"

static const char odd_name[] = "../größe \x1b.bin";

static test_path packed_path(const char *name) {
  char relative[64];
  snprintf(relative, sizeof relative, "made/packed/%s.tflite", name);
  return dev_path(relative);
}

static tn_model load_with(tn_load_options options) {
  tn_model model;
  options.size = sizeof options;
  options.threads = 1;
  assert_ok(tn_model_load(&options, &model, &last_error));
  return model;
}

static size_t count_files(tn_model model) {
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  size_t count = info->packed_file_count;
  tn_free(info);
  return count;
}

/* Whatever is read must be right. */
static tn_status try_read(tn_model model, const char *name, const void *expected, size_t length) {
  void *data;
  size_t bytes;
  tn_status status = tn_model_read_packed(model, name, &data, &bytes, &last_error);
  assert_int_equal(bytes, status == TN_OK ? length : 0);
  if (status == TN_OK) {
    assert_memory_equal(data, expected, length + 1);
  }
  tn_free(data);
  return status;
}

static tn_status try_labels(tn_model model) {
  return try_read(model, "labels.txt", "cat\ndog\n", 8);
}

static void assert_has_the_files(tn_model model) {
  uint8_t ramp[257];
  for (size_t i = 0; i < sizeof ramp; i++) {
    ramp[i] = (uint8_t)i;
  }
  assert_int_equal(count_files(model), 3);
  assert_ok(try_labels(model));
  assert_ok(try_read(model, odd_name, ramp, 256));
  assert_ok(try_read(model, "empty", "", 0));
}

static void are_read_however_the_model_was_loaded(void **engine) {
  test_path path = packed_path("deflated");
  tn_buffer bytes = {0};
  void *file = read_file(path.text, &bytes.bytes);
  bytes.data = file;
  tn_range range = range_in("archive", path.text, 4100);
  for (uint32_t flags = 0; flags <= TN_LOAD_ISOLATE; flags++) {
    const tn_load_options ways[] = {{.engine = *engine, .flags = flags, .path = path.text},
                                    {.engine = *engine, .flags = flags, .bytes = bytes},
                                    {.engine = *engine, .flags = flags, .range = &range}};
    for (size_t i = 0; i < TN_COUNT(ways); i++) {
      tn_model model = load_with(ways[i]);
      assert_gives(model, SHAPE(1, 3), (float[]){1, 2, 3}, FLOATS(3, 5, 7));
      assert_has_the_files(model);
      assert_ok(tn_model_suspend(model, 0, &last_error));
      assert_has_the_files(model);
      tn_memory memory = {.size = sizeof memory};
      assert_ok(tn_model_memory(model, &memory, &last_error));
      assert_int_equal(memory.state, TN_STATE_SUSPENDED);
      tn_model_dispose(model, 0);
      assert_fails(try_labels(model), TN_DISPOSED, "disposed");
    }
  }
  close((int)range.descriptor);
  free(file);
}

static void are_read_however_the_zip_was_written(void **state) {
  (void)state;
  const char *const names[] = {"stored", "joined", "zip64", "twice"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    tn_model model = load_with((tn_load_options){.path = packed_path(names[i]).text});
    assert_has_the_files(model);
    tn_model_dispose(model, 0);
  }
}

/* A read succeeds only with the checksum that zlib worked out. */
static void every_kind_of_deflated_block_is_read(void **state) {
  (void)state;
  const char *const names[] = {"words", "noise", "zeros", "short"};
  tn_model model = load_with((tn_load_options){.path = packed_path("samples").text});
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    void *data;
    size_t bytes;
    assert_ok(tn_model_read_packed(model, names[i], &data, &bytes, &last_error));
    tn_free(data);
  }
  tn_model_dispose(model, 0);
}

static void a_stream_of_empty_blocks_is_refused(void **state) {
  (void)state;
  static const uint8_t four_empty[] = {0x02, 0x08, 0x20, 0x80, 0x00};
  static uint8_t stream[sizeof four_empty * 2000 + 2];
  uint8_t nothing;
  for (size_t at = 0; at < sizeof stream - 2; at += sizeof four_empty) {
    memcpy(stream + at, four_empty, sizeof four_empty);
  }
  stream[sizeof stream - 2] = 0x03; /* the last block */
  assert_true(tn__inflate(stream + sizeof stream - 52, 52, &nothing, 0));
  assert_false(tn__inflate(stream, sizeof stream, &nothing, 0));
}

static void refusals_say_why(void **state) {
  (void)state;
  tn_model model = load_with((tn_load_options){.path = packed_path("bzip2").text});
  assert_fails(try_labels(model), TN_UNSUPPORTED, "zip program");
  assert_fails(try_read(model, "label", "", 0), TN_NOT_FOUND, "It has \"labels.txt\", ");
  assert_fails(tn_model_read_packed(model, NULL, NULL, NULL, &last_error), TN_INVALID_ARGUMENT,
               "name");
  tn_model_dispose(model, 0);
  model = load_with((tn_load_options){.path = packed_path("crowded").text});
  assert_fails(try_labels(model), TN_NOT_FOUND, "It has none.");
  tn_model_dispose(model, 0);
}

static void another_versions_labels_are_never_given(void **state) {
  (void)state;
  size_t bytes;
  char *file = read_file(packed_path("stored").text, &bytes);
  test_path path = scratch_path("replaced.tflite");
  write_file(path.text, file, bytes);
  tn_model model = load_with((tn_load_options){.path = path.text});
  *(char *)memmem(file, bytes, "cat\n", 4) = 'b';
  write_file(scratch_path("new.tflite").text, file, bytes);
  assert_int_equal(rename(scratch_path("new.tflite").text, path.text), 0);
  assert_ok(try_labels(model)); /* from the old file, as the new one's fail their checksum */
  tn_model_dispose(model, 0);

  model = load_with((tn_load_options){.path = path.text});
  assert_fails(try_labels(model), TN_BAD_MODEL, "damaged");
  write_file(path.text, file, bytes / 2);
  assert_fails(try_labels(model), TN_MODEL_CHANGED, "has changed");
  unlink(path.text);
  assert_fails(try_labels(model), TN_NOT_FOUND, "replaced.tflite");
  tn_model_dispose(model, 0);
  free(file);
}

static void a_damaged_zip_never_fails_the_load(void **state) {
  (void)state;
  size_t bytes;
  char *file = read_file(packed_path("zip64").text, &bytes);
  size_t refused = 0;
  for (char *at = memmem(file, bytes, "PK\3\4", 4); at < file + bytes; at++) {
    *at = (char)~*at;
    tn_model model = load_with((tn_load_options){.bytes = {.data = file, .bytes = bytes}});
    refused += try_labels(model) != TN_OK;
    tn_model_dispose(model, 0);
    *at = (char)~*at;
  }
  assert_in_range(refused, 50, 300);
  free(file);
}

static void running_out_of_memory_leaks_nothing(void **state) {
  (void)state;
  tn_buffer bytes = {0};
  void *file = read_file(packed_path("deflated").text, &bytes.bytes);
  bytes.data = file;
  tn_zip_source source = tn__zip_in_memory(&bytes);
  long blocks = tn__live_blocks();
  for (long nth = 1, fired = true; fired; nth++) {
    tn_zip zip = {0};
    void *data = NULL;
    tn__fault_arm(nth, false);
    tn_status status = tn__zip_list(&source, &zip, NULL);
    status = status == TN_OK ? tn__zip_read(&source, zip.files[0], &data, NULL) : status;
    fired = tn__fault_disarm();
    assert_int_equal(status, fired ? TN_NO_MEMORY : TN_OK);
    tn__free(data);
    tn__arena_free(&zip.arena);
    assert_int_equal(tn__live_blocks(), blocks);
  }
  free(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(running_out_of_memory_leaks_nothing),
                                     ON_BOTH(are_read_however_the_model_was_loaded),
                                     cmocka_unit_test(are_read_however_the_zip_was_written),
                                     cmocka_unit_test(every_kind_of_deflated_block_is_read),
                                     cmocka_unit_test(a_stream_of_empty_blocks_is_refused),
                                     cmocka_unit_test(refusals_say_why),
                                     cmocka_unit_test(another_versions_labels_are_never_given),
                                     cmocka_unit_test(a_damaged_zip_never_fails_the_load)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
