/* Under any cap or budget, a run on two threads is right or is refused. */
#include <stdlib.h>
#include <string.h>

#include "helpers.h"
#include "support/workload.h"

enum { THREADS = 2, RUNS = 3, HALF_ONE = 0x3c00 };

typedef struct {
  const char *path;
  tn_io *inputs;
  size_t input_count;
  tn_value right; /* the first output, with no limit */
  int answered, refused;
} subject;

static bool is_long(void) { return getenv("TENURE_LONG") != NULL; }

static tn_status load_under(const subject *s, uint64_t cap, tn_model *model) {
  return try_load((tn_load_options){.path = s->path, .threads = THREADS, .memory_cap = cap}, model);
}

static void count(subject *s, tn_status status) {
  if (status != TN_OK) {
    assert_fails(status, TN_OVER_BUDGET, "");
  }
  s->answered += status == TN_OK;
  s->refused += status != TN_OK;
}

/* Gives the model's peak. */
static uint64_t try_under(subject *s, uint64_t cap) {
  tn_model model;
  tn_status loaded = load_under(s, cap, &model);
  if (loaded != TN_OK) {
    count(s, loaded);
    return 0;
  }
  for (int i = 0; i < RUNS; i++) {
    tn_io y = {0};
    tn_status status = run_model(model, s->inputs, s->input_count, &y, 1);
    count(s, status);
    if (status == TN_OK && !s->right.id) {
      s->right = y.value;
    } else if (status == TN_OK) {
      tn_value_info right = look_at(s->right);
      check_bytes(y.value, right.dtype, right.data, right.bytes);
    } else {
      assert_at_most(memory_of(model).scratch.now, 1 << 20);
    }
  }
  tn_memory memory = memory_of(model);
  tn_model_dispose(model, 0);
  return memory.weights.now + memory.scratch.peak;
}

/* From half of what the model needs, to more than that. */
static void sweep(subject *s, int steps, double most_overdraft) {
  uint64_t need = try_under(s, 0);
  tn_memory process = {.size = sizeof process};
  assert_ok(tn_process_memory(&process, &last_error));
  s->answered = 0;
  for (int step = 0; step <= steps; step++) {
    uint64_t limit = need / 2 + need * (uint64_t)step / (uint64_t)steps * 3 / 4;
    assert_at_most(try_under(s, limit), (double)limit + most_overdraft);
    assert_ok(tn_set_budget(limit + process.tensors.now, 0, &last_error));
    try_under(s, 0);
    assert_ok(tn_set_budget(0, 0, &last_error));
  }
  print_message("%s: %d right, %d refused\n", strrchr(s->path, '/') + 1, s->answered, s->refused);
  assert_true(s->answered > 0 && s->refused > 0);
}

static tn_io ones(uint32_t rank, const int64_t *shape) {
  tn_value tensor = make_tensor(TN_FLOAT16, rank, shape, NULL);
  tn_value_info info = look_at(tensor);
  for (size_t i = 0; i < info.count; i++) {
    ((uint16_t *)info.data)[i] = HALF_ONE;
  }
  return (tn_io){.value = tensor};
}

/* Each thread of its parallel loop takes a buffer for one head's keys or values, as floats. */
static void attention_allocates_inside_a_parallel_loop(void **state) {
  (void)state;
  if (!engine_at_least(20)) {
    return; /* the operator has no float16 */
  }
  for (int32_t past = is_long() ? 1023 : 8191; past <= 8191; past = 2 * past + 1) {
    tn_io inputs[] = {ones(SHAPE(1, 1, 512)),
                      ones(SHAPE(1, 1, 512)),
                      ones(SHAPE(1, 1, 512)),
                      ones(SHAPE(1, 4, past, 128)),
                      ones(SHAPE(1, 4, past, 128)),
                      {.value = make_tensor(TN_INT32, SHAPE(1), &past)},
                      {.value = make_tensor(TN_INT32, 0, NULL, &(int32_t){past + 1})}};
    test_path path = onnx_path("attention");
    subject s = {.path = path.text, .inputs = inputs, .input_count = 7};
    sweep(&s, is_long() ? 60 : 12, THREADS * (past + 2.0) * 128 * sizeof(float) + (1 << 20));
    /* Any average of ones is one. */
    check_bytes(s.right, TN_FLOAT16, look_at(inputs[0].value).data, 512 * sizeof(uint16_t));
    release_all(inputs, 7);
  }
}

static void real_models(void **state) {
  (void)state;
  const char *const titles[] = {"OCR classifier", "OCR recognition", "OCR", "MiniLM"};
  for (int i = 0; i < (is_long() ? 4 : 1); i++) {
    session prepared;
    session_prepare(&prepared, workload_named(titles[i]));
    subject s = {.path = workload_path(prepared.work),
                 .inputs = prepared.inputs,
                 .input_count = prepared.run.input_count};
    sweep(&s, is_long() ? 12 : 3, 1 << 20);
    tn_value_release(s.right);
    release_all(s.inputs, s.input_count);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(attention_allocates_inside_a_parallel_loop),
      cmocka_unit_test(real_models),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
