/* Each run gives its own shape, however the graph becomes dynamic. */
#include "engines/tflite/lite.h"

static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static const float doubles[] = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22};

static void assert_matrix(tn_value y, int64_t rows, int64_t columns, const float *expected) {
  tn_value_info info = look_at(y);
  assert_int_equal(info.rank, 2);
  assert_int_equal(info.shape[0], rows);
  assert_int_equal(info.shape[1], columns);
  assert_floats(y, (size_t)(rows * columns), expected);
  tn_value_release(y);
}

static void after_a_resize(void **engine) {
  const int64_t batches[] = {3, 3, 1, 2, 1, 3};
  for (size_t first = 0; first < 3; first += 2) { /* at a new size, and at the file's own */
    tn_model model = load_on(*engine, "flatten");
    for (size_t i = first; i < sizeof batches / sizeof *batches; i++) {
      tn_value y;
      assert_ok(try_floats(model, SHAPE(batches[i], 2, 2), numbers, &y));
      assert_matrix(y, batches[i], 4, doubles);
    }
    tn_model_dispose(model, 0);
  }
}

static void by_the_data_of_a_reshape(void **engine) {
  const int64_t heights[] = {2, 3, 3, 1, 6};
  tn_model model = load_on(*engine, "shaped_by_data");
  for (size_t i = 0; i < sizeof heights / sizeof *heights; i++) {
    float rows = (float)heights[i];
    tn_value y;
    assert_ok(try_floats(model, SHAPE(6), (float[]){rows, 6 / rows, 1, 2, 3, 4}, &y));
    assert_matrix(y, heights[i], 6 / heights[i], (float[]){2 * rows, 12 / rows, 2, 4, 6, 8});
  }
  tn_model_dispose(model, 0);
}

static void by_the_data_of_a_search(void **engine) {
  tn_model model = load_on(*engine, "positives");
  assert_gives(model, SHAPE(3), (float[]){1, -1, -1}, FLOATS(1));
  assert_gives(model, SHAPE(3), (float[]){4, 5, 6}, FLOATS(4, 5, 6));
  assert_gives(model, SHAPE(3), (float[]){-1, -1, -1}, 0, NULL);
  assert_gives(model, SHAPE(0), NULL, 0, NULL);
  assert_gives(model, SHAPE(2), (float[]){-1, 7}, FLOATS(7));
  tn_model_dispose(model, 0);
}

static void inside_a_loop(void **engine) {
  tn_model model = load_on(*engine, "grows_in_a_loop");
  assert_gives(model, SHAPE(3), numbers, FLOATS(0, 2, 4, 0, 2, 4));
  assert_gives(model, SHAPE(5), numbers, 5, doubles);
  assert_gives(model, SHAPE(1), numbers + 1, FLOATS(2, 2, 2, 2, 2, 2, 2, 2));
  assert_gives(model, SHAPE(3), numbers + 1, FLOATS(2, 4, 6, 2, 4, 6));
  tn_model_dispose(model, 0);
}

static void with_no_output_at_all(void **engine) {
  tn_model model = load_on(*engine, "gives_nothing");
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(2), numbers)};
  assert_ok(run_model(model, &input, 1, NULL, 0));
  release_all(&input, 1);
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(after_a_resize), ON_BOTH(by_the_data_of_a_reshape), ON_BOTH(by_the_data_of_a_search),
      ON_BOTH(inside_a_loop),  ON_BOTH(with_no_output_at_all),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
