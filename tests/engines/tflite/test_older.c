/* The classic engine's care for older libraries. The one here only says that it is one. */
#include "engines/tflite/api.h"
#include "engines/tflite/lite.h"
#include "os/os.h"

static int start_engine(void **state) {
  (void)state;
  tn_status status = tn_engine_start("tflite", NULL, NULL, NULL);
  return status == TN_OK ? 0 : -1;
}

/* Every input is `x`, and `y` is the output's last element. */
static const struct {
  const char *name;
  float x, y;
  int right_from;
  const char *refusal;
} cases[] = {
    {"dense_int8", 1, 64, 16, NULL},
    {"dense_16x8_rank2", 1, 64, 16, NULL},
    {"dense_blockwise", 1, 32, 20, "FULLY_CONNECTED with blockwise"},
    {"dense_16x8_rank3", 1, 64, 19, "FULLY_CONNECTED with per-channel"},
    {"dense_16x4", 1, 64, 18, "FULLY_CONNECTED with 4-bit"},
    {"embedding_blockwise", 1, 1, 20, "EMBEDDING_LOOKUP with blockwise"},
    {"embedding_per_channel", 1, 2, 18, "EMBEDDING_LOOKUP with per-channel"},
    {"embedding_int4", 1, 2, 18, "EMBEDDING_LOOKUP with 4-bit"},
    {"matmul_per_channel", 1, 4, 19, "BATCH_MATMUL with per-channel"},
    {"conv_int4", 1, 4, 19, "CONV_2D with 4-bit"},
    {"transposed_int8", 1, 4, 17, "TRANSPOSE_CONV with 8-bit"},
    {"gelu_int16", 128, 128, 20, "GELU with int16"},
    {"prelu_int16", -3, -6, 20, "PRELU with int16"},
    {"tile_int16", 3, 3, 21, "TILE with int16"},
};

/* Disposes of the model. */
static void assert_answer(tn_model model, const char *engine, float x, float y) {
  float filled[32];
  for (size_t i = 0; i < TN_COUNT(filled); i++) {
    filled[i] = x;
  }
  tn_info *info;
  tn_value output;
  assert_ok(tn_model_info(model, &info, &last_error));
  assert_string_equal(info->engine, engine);
  const tn_spec *input = info->default_signature->inputs[0];
  assert_ok(try_floats(model, (uint32_t)input->rank, input->shape, filled, &output));
  tn_free(info);
  tn_value_info got = look_at(output);
  assert_float_equal(((const float *)got.data)[got.count - 1], y, 0.05);
  tn_value_release(output);
  tn_model_dispose(model, 0);
}

static void a_model_is_refused_until_the_release_that_gets_it_right(void **state) {
  (void)state;
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    tn__tfl.minor_version = cases[i].right_from;
    assert_answer(load_on(NULL, cases[i].name), "tflite", cases[i].x, cases[i].y);
    if (cases[i].refusal) {
      tn_model model;
      tn__tfl.minor_version--;
      assert_fails(try_load("tflite", cases[i].name, (tn_load_options){0}, &model), TN_UNSUPPORTED,
                   cases[i].refusal);
    }
  }
}

static void such_a_model_goes_to_litert(void **state) {
  (void)state;
  tn__tfl.minor_version = 16;
  assert_answer(load_on(NULL, "gelu_int16"), "litert", 128, 128);
}

static void an_image_too_small_is_an_error(void **state) {
  (void)state;
  tn__tfl.minor_version = 16;
  tn_model model;
  tn_delegate cpu = {.name = "cpu"}; /* whose kernels an older XNNPACK has prepared first */
  tn_load_options options = {.delegates = &cpu, .delegate_count = 1};
  assert_ok(try_load("tflite", "shrinking", options, &model));
  for (int64_t rows = 0; rows < 10; rows++) {
    assert_int_equal(try_floats(model, SHAPE(1, rows, 10, 1), NULL, NULL), TN_ENGINE_FAILED);
  }
  assert_contains(last_error.message, "too small");
  assert_gives(model, SHAPE(1, 10, 10, 1), NULL, FLOATS(10));
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_model_is_refused_until_the_release_that_gets_it_right),
      cmocka_unit_test(such_a_model_goes_to_litert),
      cmocka_unit_test(an_image_too_small_is_an_error),
  };
  return cmocka_run_group_tests(tests, start_engine, NULL);
}
