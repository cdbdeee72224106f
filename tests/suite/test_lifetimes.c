/* Who owns each buffer, and for how long. */
#include <stdatomic.h>

#include "os/pages.h"
#include "suite/suite.h"

/* Enough elements for an engine to share a buffer rather than copy it. */
#define MANY 6000

typedef struct {
  void *block;
  _Atomic int releases;
} adoption;

static void release_adopted(void *context) {
  adoption *adopted = context;
  if (atomic_fetch_add(&adopted->releases, 1) == 0) {
    free(adopted->block);
  }
}

static tn_value wrap(void *data, uint32_t rank, const int64_t *shape, adoption *adopted) {
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = TN_FLOAT32,
                               .rank = rank,
                               .shape = shape,
                               .buffer = {.data = data,
                                          .bytes = sizeof(float),
                                          .owner = adopted ? TN_OWNER_ADOPTED : TN_OWNER_BORROWED,
                                          .release = adopted ? release_adopted : NULL,
                                          .context = adopted}};
  for (uint32_t i = 0; i < rank; i++) {
    options.buffer.bytes *= (size_t)shape[i];
  }
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, &last_error));
  return tensor;
}

static void fill_ramp(float *data, size_t count) {
  for (size_t i = 0; i < count; i++) {
    data[i] = (float)i;
  }
}

static void assert_line(const float *data, size_t count, size_t slope, size_t offset) {
  for (size_t i = 0; i < count; i++) {
    assert_true(data[i] == (float)(slope * i + offset));
  }
}

TEST(outputs_outlive_later_runs_and_their_model) {
  tn_model model = load("batch");
  tn_value large = run_one(model, ramp(SHAPE(MANY, 3)));
  tn_value small = run_one(model, ramp(SHAPE(1, 3)));
  tn_value_release(run_one(model, make_tensor(TN_FLOAT32, SHAPE(1, 3), NULL)));
  tn_value_release(run_one(model, make_tensor(TN_FLOAT32, SHAPE(MANY, 3), NULL)));
  assert_ok(tn_model_trim(model, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 7));
  tn_model_dispose(model, 0);
  assert_line(look_at(large).data, 3 * MANY, 2, 1);
  assert_floats(small, 1, 3, 5);
  tn_value_release(large);
  tn_value_release(small);
}

TEST(a_dead_model_is_an_error_everywhere) {
  tn_model model = load("batch");
  tn_model_dispose(model, 0);
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  tn_model_abandon(model, 0);
  tn_model successor = load("batch");
  tn_model_release(model);
  tn_info *info = NULL;
  tn_memory memory = {.size = sizeof memory};
  const char *words = "Model was disposed!";
  assert_fails(try_batch(model, 1), TN_DISPOSED, words);
  assert_fails(tn_model_info(model, &info, &last_error), TN_DISPOSED, words);
  assert_fails(tn_model_memory(model, &memory, &last_error), TN_DISPOSED, words);
  assert_fails(tn_model_trim(model, &last_error), TN_DISPOSED, words);
  assert_fails(tn_model_suspend(model, 0, &last_error), TN_DISPOSED, words);
  assert_fails(tn_model_resume(model, 0, &last_error), TN_DISPOSED, words);
  assert_fails(tn_model_reset(model, &last_error), TN_DISPOSED, words);
  assert_ok(try_batch(successor, 1));
}

TEST(an_adopted_input_is_fed_again_and_released_once_at_any_alignment) {
  tn_model model = load("batch");
  for (size_t offset = 0; offset <= 4; offset++) {
    adoption adopted = {.block = malloc(MANY * 3 * sizeof(float) + 192)};
    float *data = (float *)((char *)adopted.block + -(uintptr_t)adopted.block % 64) + offset;
    fill_ramp(data, MANY * 3);
    tn_io x = {.value = wrap(data, SHAPE(MANY, 3), &adopted)};
    tn_io y[2] = {0};
    assert_ok(run_model(model, &x, 1, &y[0], 1));
    assert_ok(run_model(model, &x, 1, &y[1], 1));
    assert_int_equal(adopted.releases, 0);
    assert_line(data, MANY * 3, 1, 0);
    release_all(&x, 1);
    assert_int_equal(adopted.releases, 1);
    assert_line(look_at(y[0].value).data, MANY * 3, 2, 1);
    assert_line(look_at(y[1].value).data, MANY * 3, 2, 1);
    release_all(y, 2);
    assert_ok(try_batch(model, 3));
    assert_int_equal(adopted.releases, 1);
  }
}

TEST(an_adopted_input_of_a_failed_run_is_released_once) {
  tn_model model = load("fails");
  adoption adopted = {.block = calloc(4, sizeof(float))};
  tn_io inputs[] = {{.value = one_int(-100)}, {.value = wrap(adopted.block, SHAPE(4), &adopted)}};
  tn_io y = {0};
  assert_fails(run_model(model, inputs, 2, &y, 1), TN_ENGINE_FAILED, "");
  assert_int_equal(adopted.releases, 0);
  release_all(inputs, 2);
  assert_int_equal(adopted.releases, 1);
  tn_model_dispose(model, 0);
  assert_int_equal(adopted.releases, 1);
}

TEST(a_submitted_run_holds_its_input) {
  static adoption adopted;
  static pending_run pending;
  adopted = (adoption){.block = malloc(MANY * 3 * sizeof(float))};
  fill_ramp(adopted.block, MANY * 3);
  submit_one(load("batch"), NULL, wrap(adopted.block, SHAPE(MANY, 3), &adopted), &pending);
  assert_ok(wait_for(&pending));
  assert_int_equal(adopted.releases, 1);
  assert_line(look_at(pending.output).data, MANY * 3, 2, 1);
  tn_value_release(pending.output);
}

/* The input cannot be written, the page after it cannot be read, and both go after the run. */
TEST(a_borrowed_input_is_only_read_and_only_during_the_run) {
  size_t page = tn__page_size();
  const char *const names[] = {"identity_float32", "scratch"};
  const size_t counts[] = {2 * page / sizeof(float), 3};
  for (size_t i = 0; i < 4; i++) {
    tn_model model = load(names[i / 2]);
    size_t count = counts[i % 2];
    char *pages = tn__pages_map(3 * page);
    float *data = (float *)(pages + 2 * page) - count;
    fill_ramp(data, count);
    protect_pages(pages, 2 * page, READ_ONLY);
    protect_pages(pages + 2 * page, page, NO_ACCESS);
    tn_value y = run_one(model, wrap(data, SHAPE((int64_t)count), NULL));
    protect_pages(pages, 2 * page, NO_ACCESS);
    assert_line(look_at(y).data, count, 1, i / 2 * 1023);
    tn_value_release(y);
    tn_value_release(run_one(model, ramp(SHAPE((int64_t)count))));
    tn_model_dispose(model, 0);
    tn__pages_unmap(pages, 3 * page);
  }
}

TEST(an_output_never_shares_its_inputs_memory) {
  tn_io x = {.value = ramp(SHAPE(MANY))};
  tn_io y = {0};
  assert_ok(run_model(load("identity_float32"), &x, 1, &y, 1));
  memset(look_at(x.value).data, 0, MANY * sizeof(float));
  assert_line(look_at(y.value).data, MANY, 1, 0);
  release_all(&x, 1);
  release_all(&y, 1);
}

TEST(the_callers_own_output_is_filled_and_then_left_alone) {
  tn_model model = load("batch");
  tn_io x = {.value = ramp(SHAPE(2, 3))};
  for (size_t offset = 0; offset < 2; offset++) {
    _Alignas(64) float space[8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    tn_value own = wrap(space + offset, SHAPE(2, 3), NULL);
    tn_io y = {.value = own};
    assert_ok(run_model(model, &x, 1, &y, 1));
    assert_int_equal(y.value.id, own.id);
    tn_value_release(run_one(model, make_tensor(TN_FLOAT32, SHAPE(2, 3), NULL)));
    assert_line(space + offset, 6, 2, 1);
    assert_true(space[offset + 6] == -1);
    tn_value_release(own);
    assert_int_equal(tn_value_retain(own), TN_DISPOSED);
  }
  release_all(&x, 1);
}

TEST(the_callers_own_output_must_fit_this_run) {
  tn_model model = load("positives");
  tn_io inputs[] = {{.value = FLOATS(1, 2, 3)}, {.value = FLOATS(4, -5, 6)}};
  tn_io y = {.name = "y", .value = FLOATS(0, 0)};
  assert_fails(run_model(model, &inputs[0], 1, &y, 1), TN_INVALID_ARGUMENT, "[3]");
  assert_contains(last_error.message, "[2]");
  assert_ok(run_model(model, &inputs[1], 1, &y, 1));
  assert_floats(y.value, 4, 6);
  release_all(inputs, 2);
  release_all(&y, 1);
}

TEST(an_output_can_be_the_next_input) {
  tn_model model = load("batch");
  tn_value last = run_one(model, run_one(model, ramp(SHAPE(MANY, 3))));
  tn_model_dispose(model, 0);
  last = run_one(load("batch"), last);
  assert_line(look_at(last).data, MANY * 3, 8, 7);
  tn_value_release(last);
}

static tn_load_options bytes_at(size_t offset, tn_owner owner, adoption *adopted) {
  size_t bytes = 0;
  void *file = read_file(made(engine->single_file).text, &bytes);
  *adopted = (adoption){.block = malloc(offset + bytes)};
  tn_load_options options = options_for(NULL);
  options.bytes = (tn_buffer){.data = memcpy((char *)adopted->block + offset, file, bytes),
                              .bytes = bytes,
                              .owner = owner,
                              .release = owner == TN_OWNER_ADOPTED ? release_adopted : NULL,
                              .context = adopted};
  free(file);
  return options;
}

TEST(model_bytes_work_with_each_owner_and_at_an_odd_address) {
  for (int i = 0; i < 6; i++) {
    static adoption adopted;
    tn_owner owner = (tn_owner)(i / 2);
    tn_load_options options = bytes_at(i % 2, owner, &adopted);
    tn_model model = load_with(&options);
    if (owner == TN_OWNER_TENURE) {
      memset((void *)options.bytes.data, 0xEE, options.bytes.bytes);
    }
    assert_ok(try_batch(model, i));
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_ok(try_batch(model, i));
    tn_model_dispose(model, 0);
    tn_model_dispose(model, 0);
    assert_int_equal(adopted.releases, owner == TN_OWNER_ADOPTED);
    release_adopted(&adopted);
  }
}

TEST(adopted_bytes_of_a_failed_load_are_released_once) {
  adoption adopted;
  tn_load_options options = bytes_at(0, TN_OWNER_ADOPTED, &adopted);
  options.bytes.bytes = options.bytes.bytes / 2 + 1;
  tn_model model;
  assert_fails(tn_model_load(&options, &model, &last_error), TN_BAD_MODEL, "");
  assert_int_equal(adopted.releases, 1);
  assert_int_equal(tn_model_list(NULL, 0), 0);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(outputs_outlive_later_runs_and_their_model, 0),
      CASE(a_dead_model_is_an_error_everywhere, 0),
      CASE(an_adopted_input_is_fed_again_and_released_once_at_any_alignment, 0),
      CASE(an_adopted_input_of_a_failed_run_is_released_once, 0),
      CASE(a_submitted_run_holds_its_input, 0),
      CASE(a_borrowed_input_is_only_read_and_only_during_the_run, 0),
      CASE(an_output_never_shares_its_inputs_memory, 0),
      CASE(the_callers_own_output_is_filled_and_then_left_alone, 0),
      CASE(the_callers_own_output_must_fit_this_run, 0),
      CASE(an_output_can_be_the_next_input, 0),
      CASE(model_bytes_work_with_each_owner_and_at_an_odd_address, 0),
      CASE(adopted_bytes_of_a_failed_load_are_released_once, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
