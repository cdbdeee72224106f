/* Every public call refuses a missing or impossible argument, and says which. */
#include "core/dlpack.h"
#include "core/fake.h"

#define assert_refused(call, words) assert_fails(call, TN_INVALID_ARGUMENT, words)
#define E (&last_error)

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
      {{.bytes.bytes = 1}, "`bytes.data`"},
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

TEST(impossible_tensors_are_refused) {
  const int64_t one[] = {1};
  const tn_buffer lent = {.data = "x", .bytes = 1, .owner = TN_OWNER_BORROWED};
  const struct {
    tn_tensor_options options;
    const char *words;
  } cases[] = {
      {{.dtype = TN_BOOL, .rank = 1}, "`shape`"},
      {{.dtype = TN_BOOL, .flags = 64}, "flags"},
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
  }
}

static int deletions;
static void count_deletion(tn_dlpack *source) { deletions += source != NULL; }

TEST(a_dlpack_tensor_that_cannot_be_used_is_still_deleted) {
  tn_dlpack sources[] = {
      {.major = 2},
      {.major = 1, .device_type = TN_DL_CPU, .code = 99, .bits = 8, .lanes = 1},
      {.major = 1, .device_type = TN_DL_CUDA_HOST, .bits = 8, .lanes = 4},
      {.major = 1, .device_type = TN_DL_ROCM_HOST, .bits = 4, .lanes = 1, .flags = TN_DL_PADDED}};
  for (size_t i = 0; i < TN_COUNT(sources); i++) {
    sources[i].deleter = count_deletion;
    assert_fails(tn_tensor_from_dlpack((void *)&sources[i], (tn_queue){0}, &(tn_value){0}, E),
                 TN_UNSUPPORTED, "DLPack");
  }
  assert_int_equal(deletions, TN_COUNT(sources));
  struct DLManagedTensorVersioned *exported;
  tn_value strings = make_tensor(TN_STRING, SHAPE(1), NULL);
  assert_fails(tn_tensor_to_dlpack(strings, &exported, E), TN_UNSUPPORTED, "numbers");
  tn_value_release(strings);
  assert_fails(tn_tensor_to_dlpack(strings, &exported, E), TN_DISPOSED, "");
  assert_fails(tn_tensor_convert(strings, TN_BOOL, &(tn_value){0}, E), TN_DISPOSED, "");
}

TEST(a_message_is_valid_utf8_whatever_it_quotes) {
  tn_load_options options = fake_options("");
  options.engine = "é€😀|\x80|\xC0\x80|\xED\xA0\x80|\xF4\x90\x80\x80|\xF8|\xE2(|\xC3";
  assert_refused(tn_model_load(&options, &(tn_model){0}, E), "é€😀|?|\?\?|\?\?\?|\?\?\?\?|?|?(|?");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(missing_results_are_named),
      fake_test(impossible_load_options_are_refused),
      fake_test(impossible_tensors_are_refused),
      fake_test(a_dlpack_tensor_that_cannot_be_used_is_still_deleted),
      fake_test(a_message_is_valid_utf8_whatever_it_quotes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
