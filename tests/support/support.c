#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local tn_error last_error;

void check_status(tn_status got, tn_status wanted, const char *words, const char *file, int line) {
  if (got != wanted) {
    print_error("wanted %s, got %s: %s\n", tn_status_name(wanted), tn_status_name(got),
                got == TN_OK ? "" : last_error.message);
    _fail(file, line);
  }
  if (got != TN_OK) {
    check_contains(last_error.message, words, file, line);
  }
}

void check_contains(const char *text, const char *words, const char *file, int line) {
  if (!strstr(text, words)) {
    print_error("wanted \"%s\" in: %s\n", words, text);
    _fail(file, line);
  }
}

void check_at_most(double value, double limit, const char *what, const char *file, int line) {
  if (!(value <= limit)) {
    print_error("%s is %g, over %g\n", what, value, limit);
    _fail(file, line);
  }
}

tn_value make_tensor(tn_dtype dtype, uint32_t rank, const int64_t *shape, const void *data) {
  size_t bits = tn_dtype_bits(dtype);
  for (uint32_t i = 0; i < rank; i++) {
    bits *= (size_t)shape[i];
  }
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = dtype,
                               .rank = rank,
                               .shape = shape,
                               .buffer = {.data = data, .bytes = data ? (bits + 7) / 8 : 0}};
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, &last_error));
  return tensor;
}

tn_value_info look_at(tn_value value) {
  tn_value_info info = {.size = sizeof info};
  assert_ok(tn_value_get(value, &info, &last_error));
  return info;
}

void release_all(tn_io *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tn_value_release(values[i].value);
    values[i].value.id = 0;
  }
}

tn_status run_model(tn_model model, tn_io *inputs, size_t input_count, tn_io *outputs,
                    size_t output_count) {
  tn_run run = {.size = sizeof run,
                .inputs = inputs,
                .input_count = input_count,
                .outputs = outputs,
                .output_count = output_count};
  return tn_model_run(model, &run, &last_error);
}

test_path dev_path(const char *relative) {
  const char *folder = getenv("TENURE_DEV");
  test_path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder ? folder : "$TENURE_DEV", relative);
  if (access(path.text, R_OK) != 0) {
    fail_msg("%s is missing: run `make test`, or source scripts/env", path.text);
  }
  return path;
}

test_path scratch_path(const char *name) {
  test_path path;
  snprintf(path.text, sizeof path.text, "%s/%s", scratch_folder(), name);
  return path;
}

void *read_file(const char *path, size_t *bytes) {
  FILE *file = open_file(path, "rb");
  assert_non_null(file);
  fseek(file, 0, SEEK_END);
  *bytes = (size_t)ftell(file);
  fseek(file, 0, SEEK_SET);
  char *data = calloc(*bytes + 1, 1);
  assert_non_null(data);
  assert_int_equal(fread(data, 1, *bytes, file), *bytes);
  fclose(file);
  return data;
}

void write_file(const char *path, const void *data, size_t bytes) {
  FILE *file = open_file(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(data, 1, bytes, file), bytes);
  assert_int_equal(fclose(file), 0);
}

tn_range range_in(const char *archive, const char *model_path, uint64_t offset) {
  static const char other[] = "other bytes";
  size_t bytes;
  void *model = read_file(model_path, &bytes);
  test_path path = scratch_path(archive);
  FILE *file = open_file(path.text, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(other, sizeof other, 1, file), 1);
  assert_int_equal(fseek(file, (long)offset, SEEK_SET), 0);
  assert_int_equal(fwrite(model, 1, bytes, file), bytes);
  assert_int_equal(fwrite(other, sizeof other, 1, file), 1);
  assert_int_equal(fclose(file), 0);
  free(model);
  return (tn_range){open_descriptor(path.text), offset, bytes};
}

uint64_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (*state ^ (*state >> 29)) >> 8;
}

void sleep_ms(int milliseconds) { usleep((useconds_t)milliseconds * 1000); }
