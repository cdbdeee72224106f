/* How many times over a frozen graph's weights are held. */
#include <stdlib.h>
#include <string.h>

#include "support/support.h"
#include "support/workload.h"

enum { COUNT = 1 << 22, WEIGHT_BYTES = COUNT * sizeof(float) };

/* Protobuf is easiest to write backwards, as a length comes before what it measures. */
static uint8_t graph[WEIGHT_BYTES + 256], *start = graph + sizeof graph;

#define PUT(text) put(text, sizeof(text) - 1)
static void put(const void *data, size_t bytes) { memcpy(start -= bytes, data, bytes); }

static void wrap(uint8_t field, const uint8_t *end) {
  size_t bytes = (size_t)(end - start);
  put((uint8_t[]){field << 3 | 2, bytes | 128, bytes >> 7 | 128, bytes >> 14 | 128, bytes >> 21},
      5);
}

/* y = x + w, where w is twos, and a last three. */
static void write_graph(const char *path) {
  const uint8_t *end = start;
  for (size_t i = 0; i < COUNT; i++) {
    put(&(float){i ? 2 : 3}, sizeof(float)); /* or the optimizer would keep one number */
  }
  wrap(4, end);
  PUT("\10\1\22\7\22\5\10\200\200\200\2"); /* float32 [COUNT] */
  wrap(8, end);
  wrap(2, end);
  PUT("\n\5value");
  wrap(5, end);
  PUT("\n\1w\22\5Const\52\13\n\5dtype\22\2\60\1");
  wrap(1, end);
  end = start;
  PUT("\n\1x\22\13Placeholder\52\13\n\5dtype\22\2\60\1");
  wrap(1, end);
  end = start;
  PUT("\n\1y\22\3Add\32\1x\32\1w\52\7\n\1T\22\2\60\1");
  wrap(1, end);
  write_file(path, start, (size_t)(graph + sizeof graph - start));
}

static void a_frozen_graphs_weights_are_held_three_times(void **state) {
  (void)state;
  test_path path = scratch_path("large.pb");
  write_graph(path.text);
  cycle(workload_named("Tiny on TensorFlow"), 1);
  int64_t before = resident_bytes();
  tn_model model;
  tn_load_options options = {.size = sizeof options, .path = path.text, .threads = 1};
  assert_ok(tn_model_load(&options, &model, &last_error));
  tn_io x = {.value = make_tensor(TN_FLOAT32, SHAPE(1), (float[]){1})}, y = {0};
  assert_ok(run_model(model, &x, 1, &y, 1));
  assert_true(((float *)look_at(y.value).data)[0] == 3);
  release_all(&x, 1);
  release_all(&y, 1);
  assert_ok(tn_model_trim(model, &last_error));
  double copies = (double)(resident_bytes() - before) / WEIGHT_BYTES;
  print_message("%.2f copies\n", copies);
  assert_at_most(copies, 3.5);
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_frozen_graphs_weights_are_held_three_times)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
