/* Real models give what their engine's own Python package gives. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "suite/suite.h"

typedef struct {
  char names[8][64];
  tn_io values[8];
  size_t count;
} value_list;

static test_path expected_path(const char *model, const char *stem, const char *extension) {
  char relative[256];
  snprintf(relative, sizeof relative, "made/expected/%s/%s.%s", model, stem, extension);
  return dev_path(relative);
}

static void read_values(const char *model, value_list *inputs, value_list *outputs) {
  FILE *index = fopen(expected_path(model, "index", "tsv").text, "r");
  assert_non_null(index);
  char stem[64];
  char name[64];
  char dtype[64];
  char sizes[64];
  while (fscanf(index, "%63s %63s %63s %63s", stem, name, dtype, sizes) == 4) {
    int64_t shape[TN_MAX_RANK];
    uint32_t rank = 0;
    for (char *at = sizes; *at; at += *at == ',') {
      shape[rank++] = strtol(at, &at, 10);
    }
    size_t bytes = 0;
    void *data = read_file(expected_path(model, stem, "bin").text, &bytes);
    value_list *list = stem[0] == 'i' ? inputs : outputs;
    list->values[list->count] =
        (tn_io){.name = memcpy(list->names[list->count], name, sizeof name),
                .value = make_tensor(tn_dtype_from_name(dtype), rank, shape, data)};
    list->count++;
    free(data);
  }
  fclose(index);
}

/* The largest difference, as a share of the largest magnitude. */
static double difference(tn_value got_value, tn_value wanted_value) {
  tn_value_info wanted = look_at(wanted_value);
  check_shape(got_value, wanted.rank, wanted.shape, __FILE__, __LINE__);
  const float *got = look_at(got_value).data;
  double largest = 0;
  double worst = 0;
  for (size_t i = 0; i < wanted.count; i++) {
    double right = ((const float *)wanted.data)[i];
    assert_false(isnan(got[i]));
    largest = fmax(largest, fabs(right));
    worst = fmax(worst, fabs(got[i] - right));
  }
  return worst / largest;
}

static void assert_as_expected(tn_model model, value_list *inputs, const value_list *wanted) {
  tn_info *info = info_of(model);
  assert_int_equal(info->default_signature->output_count, wanted->count);
  tn_io outputs[8] = {0};
  assert_ok(run_model(model, inputs->values, inputs->count, outputs, wanted->count));
  for (size_t i = 0; i < wanted->count; i++) {
    assert_string_equal(info->default_signature->outputs[i]->name, wanted->names[i]);
    assert_at_most(difference(outputs[i].value, wanted->values[i].value), 1e-3);
  }
  release_all(outputs, wanted->count);
  tn_free(info);
}

TEST(real_models_agree_with_python_before_and_after_a_trim) {
  for (const char *const *name = engine->real_models; *name; name++) {
    value_list inputs = {0};
    value_list wanted = {0};
    read_values(*name, &inputs, &wanted);
    char relative[256];
    snprintf(relative, sizeof relative, "models/%s.%s", *name, engine->extension);
    test_path path = dev_path(relative);
    tn_load_options options = options_for(path.text);
    options.threads = 2;
    tn_model model = load_with(&options);
    assert_as_expected(model, &inputs, &wanted);
    assert_ok(tn_model_trim(model, &last_error));
    assert_as_expected(model, &inputs, &wanted);
    tn_model_dispose(model, 0);
    release_all(inputs.values, inputs.count);
    release_all(wanted.values, wanted.count);
  }
}

/* zipalign promises 4 bytes. */
TEST(a_model_in_an_archive_is_mapped_and_agrees_with_python) {
  const char *name = engine->real_models[!engine_has(CONTAINERS)]; /* the smallest */
  value_list inputs = {0};
  value_list wanted = {0};
  read_values(name, &inputs, &wanted);
  char relative[256];
  snprintf(relative, sizeof relative, "models/%s.%s", name, engine->extension);
  tn_range range = range_in("archive", dev_path(relative).text, 4100);
  tn_load_options options = options_for(NULL);
  options.range = &range;
  tn_model model = load_with(&options);
  assert_as_expected(model, &inputs, &wanted);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_as_expected(model, &inputs, &wanted);
  if (strcmp(engine->extension, "tflite") == 0 && !prepared()) {
    assert_int_equal(memory_of(model).shared.now, range.bytes);
    assert_true(isolated() || mapped_bytes("archive") > 0);
#ifndef _WIN32 /* which refuses to cut a mapped file */
    assert_int_equal(ftruncate((int)range.descriptor, 0), 0);
    tn_io output = {0};
    assert_fails(run_model(model, inputs.values, inputs.count, &output, 1), TN_MODEL_CHANGED,
                 "bytes>");
#endif
  }
  close_descriptor(range.descriptor);
  release_all(inputs.values, inputs.count);
  release_all(wanted.values, wanted.count);
}

TEST(every_weight_of_a_large_model_is_in_its_place) {
  tn_value y = run_one(load("big"), ramp(SHAPE(1, 512)));
  float wanted[512];
  for (int i = 0; i < 512; i++) {
    wanted[(i + 32) % 512] = (float)i;
  }
  check_floats(y, wanted, 512, __FILE__, __LINE__);
  tn_value_release(y);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(real_models_agree_with_python_before_and_after_a_trim, REAL_MODELS),
      CASE(a_model_in_an_archive_is_mapped_and_agrees_with_python, REAL_MODELS),
      CASE(every_weight_of_a_large_model_is_in_its_place, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
