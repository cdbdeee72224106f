/* Every public call refuses a missing or impossible argument, and says which. */
#include <math.h>

#include "fake/fake.h"

static void nothing(void *context, const tn_event *event) { (void)context, (void)event; }

TEST(missing_results_are_named) {
  tn_model model = load_fake("");
  tn_value tensor = make_tensor(TN_FLOAT32, SHAPE(1), NULL);
  tn_load_options load = fake_options("");
  tn_tensor_options scalar = {.size = sizeof scalar, .dtype = TN_BOOL};
  tn_listener listener;
  char *json;
  void *recipe;
  assert_refused(tn_model_load(&load, NULL, E), "`model`");
  assert_refused(tn_model_info(model, NULL, E), "`info`");
  assert_refused(tn_model_recipe(model, NULL, NULL, E), "`recipe`");
  assert_refused(tn_model_recipe(model, &recipe, NULL, E), "`bytes`");
  assert_refused(tn_model_memory(model, NULL, E), "tn_memory");
  assert_refused(tn_model_end_profiling(model, NULL, E), "`path`");
  assert_refused(tn_model_run(model, NULL, E), "tn_run");
  assert_refused(tn_model_submit(model, NULL, record_outcome, NULL, E), "tn_run");
  assert_refused(tn_model_submit_load(NULL, record_outcome, NULL, E), "tn_load_options");
  assert_refused(run_model(model, NULL, 1, NULL, 0), "`inputs`");
  assert_refused(run_model(model, NULL, 0, NULL, 1), "`outputs`");
  assert_refused(tn_tensor_create(&scalar, NULL, E), "`tensor`");
  assert_refused(tn_tensor_create(NULL, &(tn_value){0}, E), "tn_tensor_options");
  assert_refused(tn_tensor_convert(tensor, TN_BOOL, NULL, E), "`converted`");
  assert_refused(tn_tensor_to_dlpack(tensor, NULL, E), "`exported`");
  assert_refused(tn_tensor_from_dlpack(NULL, (tn_queue){0}, NULL, E), "`source`");
  assert_refused(tn_value_create(TN_KIND_NONE, NULL, 0, NULL, E), "`value`");
  assert_refused(tn_value_create(TN_KIND_SEQUENCE, NULL, 1, &(tn_value){0}, E), "`items`");
  assert_refused(tn_value_create(TN_KIND_NONE, &tensor, 1, &(tn_value){0}, E), "no items");
  assert_refused(tn_info_json(NULL, NULL, E), "`json`");
  assert_refused(tn_info_json(NULL, &json, E), "`info`");
  assert_refused(tn_info_signature(NULL, NULL, NULL, E), "`info`");
  assert_refused(tn_signature_find(NULL, false, NULL, NULL, E), "`signature`");
  assert_refused(tn_signature_input(NULL, "x", &(const tn_spec *){0}, E), "`signature`");
  assert_refused(tn_signature_input(&(tn_signature){0}, NULL, NULL, E), "`name`");
  assert_refused(tn_signature_input(&(tn_signature){0}, "x", NULL, E), "`spec`");
  assert_refused(tn_spec_infer_shape(NULL, 1, NULL, NULL, E), "`spec`");
  assert_refused(tn_token_create(NULL, E), "`token`");
  assert_refused(tn_queue_create(NULL, NULL, NULL, E), "`queue`");
  assert_refused(tn_listener_add(1, nothing, NULL, NULL, E), "`listener`");
  assert_refused(tn_listener_add(1, NULL, NULL, &listener, E), "`call`");
  assert_refused(tn_engine_start(NULL, NULL, NULL, E), "`engine`");
  assert_refused(tn_engine_register("onnx", NULL, NULL, E), "`find`");
  assert_refused(tn_engine_add_folder("", E), "empty");
  assert_refused(tn_engine_cache(NULL, E), "`folder`");
  assert_int_equal(tn_queue_post((tn_queue){0}, NULL, NULL), TN_INVALID_ARGUMENT);
  assert_int_equal(tn_queue_drain((tn_queue){0}), 0);

  assert_refused(tn_model_suspend(model, TN_RESUME_LAZY, E), "flags");
  assert_refused(tn_model_submit_action(model, 0, 0, record_outcome, NULL, E), "action");
  assert_refused(tn_model_submit_action(model, 9, 0, record_outcome, NULL, E), "action");
  assert_refused(tn_model_reset(TN_ALL_MODELS, E), "one model");
  assert_fails(tn_model_end_profiling(model, &json, E), TN_UNSUPPORTED, "onnx.profile");
  assert_refused(tn_set_budget(0, -1, E), "share");
  assert_refused(tn_process_memory(&(tn_memory){.size = 1 << 20}, E), "sizeof");
  assert_string_equal(tn_status_name(TN_SHUT_DOWN), "TN_SHUT_DOWN");
  assert_string_equal(tn_status_name(99), "TN_UNKNOWN");
  assert_int_equal(tn_dtype_from_name("bfloat16"), TN_BFLOAT16);
  assert_int_equal(tn_dtype_from_name("float") | tn_dtype_from_name(NULL), TN_DTYPE_UNKNOWN);
  tn_value_release(tensor);
  tn_model_dispose(model, 0);
}

TEST(impossible_load_options_are_refused) {
  const tn_buffer bytes = {.data = "x", .bytes = 1};
  const struct {
    tn_load_options options;
    const char *words;
  } cases[] = {
      {{.size = 0}, "Give its path"},
      {{.path = "m", .bytes = bytes}, "not both"},
      {{.recipe = "r", .bytes = bytes}, "not both"},
      {{.path = "m", .bytes.bytes = 1}, "not both"},
      {{.bytes.bytes = 1}, "`bytes.data`"},
      {{.bytes = {.data = "x", .bytes = SIZE_MAX}}, "`bytes.data`"},
      {{.bytes = bytes,
        .delegates = &(tn_delegate){.name = "gpu", .setting_count = 1},
        .delegate_count = 1},
       "lacks its key"},
      {{.bytes = {.bytes = 1, .owner = TN_OWNER_BORROWED}}, "`buffer.data`"},
      {{.bytes = {.data = "x", .bytes = 1, .owner = TN_OWNER_ENGINE}}, "owner must be"},
      {{.bytes = {.data = "x", .bytes = 1, .owner = TN_OWNER_ADOPTED}}, "release callback"},
      {{.bytes = bytes, .order = 2}, "order"},
      {{.bytes = bytes, .flags = 64}, "flags"},
      {{.bytes = bytes, .threads = 5000}, "1024 threads"},
      {{.bytes = bytes, .delegate_count = 1}, "no name"},
      {{.bytes = bytes, .delegates = &(tn_delegate){0}, .delegate_count = 1}, "no name"},
      {{.bytes = bytes, .setting_count = 1}, "lacks its key"},
      {{.bytes = bytes, .settings = &(tn_setting){0}, .setting_count = 1}, "lacks its key"},
      {{.bytes = bytes, .settings = &(tn_setting){"a", NULL}, .setting_count = 1}, "its value"},
      {{.bytes = bytes, .settings = &(tn_setting){"a", "b"}, .setting_count = 1}, "engine's name"},
  };
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    tn_load_options options = cases[i].options;
    options.size = sizeof options;
    assert_refused(tn_model_load(&options, &(tn_model){0}, E), cases[i].words);
  }
}

TEST(amounts_are_rounded_up_and_a_limit_of_zero_is_refused) {
  const struct {
    tn_amount_kind kind;
    double given;
    double amount; /* -1 if it is refused */
  } cases[] = {
      {TN_AMOUNT_BYTES, 0.5, 1},   {TN_AMOUNT_BYTES, 64, 64},   {TN_AMOUNT_BYTES, INFINITY, 0},
      {TN_AMOUNT_BYTES, 0, -1},    {TN_AMOUNT_BYTES, NAN, -1},  {TN_AMOUNT_SHARE, 0.5, 0.5},
      {TN_AMOUNT_SHARE, 0, -1},    {TN_AMOUNT_SHARE, 1.5, -1},  {TN_AMOUNT_THREADS, 0, 0},
      {TN_AMOUNT_THREADS, 1.5, 2}, {TN_AMOUNT_THREADS, -1, -1}, {TN_AMOUNT_THREADS, 0x1p32, -1},
  };
  double amount = 0;
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    if (cases[i].amount < 0) {
      assert_refused(tn_amount(cases[i].kind, "it", cases[i].given, &amount, E), "it must be");
    } else {
      assert_ok(tn_amount(cases[i].kind, "it", cases[i].given, &amount, E));
      assert_true(amount == cases[i].amount);
    }
  }
  assert_refused(tn_amount(9, NULL, 1, &amount, E), "kind");
  assert_refused(tn_amount(TN_AMOUNT_BYTES, NULL, 1, NULL, E), "`amount`");
}

TEST(a_result_is_kept_only_if_it_succeeded) {
  const tn_io ran[] = {{.value = {1}, .copied = true}, {.value = {2}, .copied = true}};
  tn_result result = {TN_CANCELLED,       "Why.",           .inputs = ran, .input_count = 1,
                      .outputs = ran + 1, .output_count = 1};
  tn_io kept[2] = {0};
  assert_refused(tn_result_keep(NULL, kept, E), "`result`");
  assert_fails(tn_result_keep(&result, kept, E), TN_CANCELLED, "Why.");
  assert_int_equal(kept[1].value.id, 0);
  result.status = TN_OK;
  assert_ok(tn_result_keep(&result, NULL, E));
  assert_ok(tn_result_keep(&result, kept, E));
  assert_true(kept[0].copied && !kept[0].value.id && kept[1].copied && kept[1].value.id == 2);
}

TEST(impossible_tensors_are_refused) {
  const int64_t one[] = {1};
  int64_t vast[TN_MAX_RANK];
  for (int i = 0; i < TN_MAX_RANK; i++) {
    vast[i] = INT64_MAX;
  }
  const tn_buffer lent = {.data = "x", .bytes = 1, .owner = TN_OWNER_BORROWED};
  const struct {
    tn_tensor_options options;
    const char *words;
  } cases[] = {
      {{.dtype = TN_BOOL, .rank = 1}, "`shape`"},
      {{.dtype = TN_BOOL, .flags = 64}, "flags"},
      {{.dtype = TN_BOOL, .buffer.owner = TN_OWNER_ENGINE}, "owner must be"},
      {{.dtype = TN_BOOL, .buffer.bytes = 2}, "2 bytes were given"},
      {{.dtype = TN_BOOL, .rank = 2, .shape = (int64_t[]){1LL << 32, 1LL << 32}}, "too large"},
      {{.dtype = TN_BOOL, .rank = 1, .shape = (int64_t[]){1LL << 60}}, "too large"},
      {{.dtype = TN_BOOL, .rank = TN_MAX_RANK, .shape = vast}, "807, ...] is too large"},
      {{.dtype = TN_STRING,
        .buffer = {.data = &(tn_string){"", SIZE_MAX}, .bytes = sizeof(tn_string)}},
       "its length"},
      {{.dtype = TN_BOOL, .buffer = lent, .strides = one}, "need a copy"},
      {{.dtype = TN_BOOL, .buffer = lent, .flags = TN_TENSOR_SHARED}, "need a copy"},
      {{.dtype = TN_STRING, .strides = one}, "row-major"},
      {{.dtype = TN_INT4, .flags = TN_TENSOR_SWAPPED}, "row-major"},
      {{.dtype = TN_STRING, .buffer = {.data = &(tn_string){NULL, 3}, .bytes = sizeof(tn_string)}},
       "no data"},
  };
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    tn_tensor_options options = cases[i].options;
    options.size = sizeof options;
    assert_refused(tn_tensor_create(&options, &(tn_value){0}, E), cases[i].words);
    assert_int_equal(tn_tensor_create(&options, &(tn_value){0}, NULL), TN_INVALID_ARGUMENT);
  }
}

TEST(a_message_is_valid_utf8_whatever_it_quotes) {
  tn_load_options options = fake_options("");
  options.engine = "é€😀|\x80|\xC0\x80|\xED\xA0\x80|\xF4\x90\x80\x80|\xF8|\xE2(|\xC3";
  assert_refused(tn_model_load(&options, &(tn_model){0}, E), "é€😀|?|\?\?|\?\?\?|\?\?\?\?|?|?(|?");
}

TEST(the_results_that_were_given_are_zero_after_a_refusal) {
  const tn_signature empty = {0};
  const tn_signature *signature = &empty;
  const tn_spec spec = {0};
  int64_t shape[TN_MAX_RANK];
  void *recipe = shape;
  size_t sizes[] = {1, 1, 1};
  uint32_t ranks[] = {1, 1};
  assert_refused(tn_info_signature(NULL, NULL, &signature, E), "`info`");
  assert_refused(tn_info_signature(&(tn_info){0}, NULL, NULL, E), "`signature`");
  assert_refused(tn_signature_find(NULL, false, "x", &sizes[0], E), "`signature`");
  assert_refused(tn_signature_find(&empty, false, NULL, &sizes[1], E), "`name`");
  assert_refused(tn_signature_find(&empty, false, "x", NULL, E), "`position`");
  assert_refused(tn_spec_infer_shape(NULL, 1, shape, &ranks[0], E), "`spec`");
  assert_refused(tn_spec_infer_shape(&spec, 1, NULL, &ranks[1], E), "`shape`");
  assert_refused(tn_spec_infer_shape(&spec, 1, shape, NULL, E), "`rank`");
  assert_refused(tn_model_recipe((tn_model){0}, &recipe, NULL, E), "`bytes`");
  assert_refused(tn_model_recipe((tn_model){0}, NULL, &sizes[2], E), "`recipe`");
  assert_true(!signature && !recipe);
  assert_int_equal(sizes[0] + sizes[1] + sizes[2] + ranks[0] + ranks[1], 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(missing_results_are_named),
      fake_test(impossible_load_options_are_refused),
      fake_test(amounts_are_rounded_up_and_a_limit_of_zero_is_refused),
      fake_test(a_result_is_kept_only_if_it_succeeded),
      fake_test(impossible_tensors_are_refused),
      fake_test(a_message_is_valid_utf8_whatever_it_quotes),
      fake_test(the_results_that_were_given_are_zero_after_a_refusal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
