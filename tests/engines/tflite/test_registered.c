/* An app that links TFLite itself, as on a phone. It hands over the real library's symbols, and
 * stands the test plug-in in for the phone's delegates. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "engines/tflite/api.h"
#include "engines/tflite/lite.h"
#include "os/os.h"

static void *library;
static int allocations_to_fail;

static tfl_delegate *make_plugin(const void *options) {
  (void)options;
  tfl_delegate *(*create)(char **, char **, size_t, void *) =
      plugin_symbol("tflite_plugin_create_delegate");
  return create(NULL, NULL, 0, NULL);
}

/* Core ML's factory reads its options without looking for NULL. Zeros are its defaults. */
static tfl_delegate *no_hardware(const int options[4]) {
  assert_non_null(options);
  assert_memory_equal(options, (int[4]){0}, sizeof(int[4]));
  return NULL;
}

typedef struct {
  int64_t fields[7];
} nnapi_options;

static nnapi_options nnapi_defaults(void) { return (nnapi_options){.fields[6] = 42}; }

static tfl_delegate *make_nnapi(const nnapi_options *options) {
  return options->fields[6] == 42 ? make_plugin(NULL) : NULL;
}

static tfl_status allocate(tfl_interpreter *interpreter) {
  tfl_status (*real)(tfl_interpreter *) = dlsym(library, "TfLiteInterpreterAllocateTensors");
  return allocations_to_fail-- > 0 ? 1 : real(interpreter);
}

static void *find(void *context, const char *symbol) {
  void *destroy = plugin_symbol("tflite_plugin_destroy_delegate");
  const struct {
    const char *name;
    void *address;
  } own[] = {{"TfLiteGpuDelegateV2Create", make_plugin},
             {"TfLiteGpuDelegateV2Delete", destroy},
             {"TfLiteCoreMlDelegateCreate", no_hardware},
             {"TfLiteCoreMlDelegateDelete", destroy},
             {"TfLiteNnapiDelegateCreate", make_nnapi},
             {"TfLiteNnapiDelegateDelete", destroy},
             {"TfLiteNnapiDelegateOptionsDefault", nnapi_defaults},
             {"TfLiteInterpreterAllocateTensors", allocate}};
  for (size_t i = 0; i < TN_COUNT(own); i++) {
    if (strcmp(symbol, own[i].name) == 0) {
      return own[i].address;
    }
  }
  return dlsym(context, symbol);
}

static const char *old_version(void) { return "2.15.1"; }

static void *find_in_an_old_one(void *context, const char *symbol) {
  return strcmp(symbol, "TfLiteVersion") == 0 ? (void *)old_version : dlsym(context, symbol);
}

static int link_engine(void **state) {
  (void)state;
  test_path path = classic_library();
  unsetenv("TENURE_TFLITE");
  library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
  return library && tn_engine_register("tflite", find, library, NULL) == TN_OK ? 0 : -1;
}

static tn_status load_with(const char *name, tn_model *model) {
  tn_delegate delegate = {.name = name};
  return try_load("tflite", "metadata",
                  (tn_load_options){.delegates = &delegate, .delegate_count = 1}, model);
}

/* First, since a process starts its engine only once. */
static void one_that_is_too_old_is_told_both_versions(void **state) {
  (void)state;
  assert_ok(tn_engine_register("tflite", find_in_an_old_one, library, &last_error));
  assert_fails(tn_engine_start("tflite", NULL, NULL, &last_error), TN_NO_ENGINE,
               "2.15.1, and tenure needs 2.16");
  assert_ok(tn_engine_register("tflite", find, library, &last_error));
}

static void lists_the_delegates_whose_symbols_it_has(void **state) {
  (void)state;
  tn_engine_info *info;
  assert_ok(tn_engine_start("tflite", NULL, &info, &last_error));
  assert_string_equal(info->library, "");
  const char *const expected[] = {"xnnpack", "gpu", "nnapi", "coreml"};
  assert_int_equal(info->delegate_count, TN_COUNT(expected));
  for (size_t i = 0; i < TN_COUNT(expected); i++) {
    assert_string_equal(info->delegates[i], expected[i]);
  }
  tn_free(info);
}

static void uses_them_and_gives_the_gpu_a_thread_of_its_own(void **state) {
  (void)state;
  const char *const names[] = {"nnapi", "gpu"};
  for (size_t i = 0; i < 2; i++) {
    plugin_journal *journal = fresh_journal();
    tn_model model;
    assert_ok(load_with(names[i], &model));
    assert_delegates(model, names[i]);
    assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(1002, 1003));
    tn_model_dispose(model, 0);
    assert_string_equal(journal->events, "CkrfD");
    if (i == 1) {
      assert_false(journal->changed_thread || pthread_equal(journal->thread, pthread_self()));
    }
  }
}

static void a_factory_that_gives_null_is_skipped(void **state) {
  (void)state;
  plugin_journal *journal = fresh_journal();
  tn_model model;
  assert_ok(load_with("coreml", &model));
  assert_delegates(model, "");
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(2, 3));
  tn_model_dispose(model, 0);
  assert_string_equal(journal->events, "");
}

static void the_order_holds_when_allocation_fails(void **state) {
  (void)state;
  plugin_journal *journal = fresh_journal();
  tn_model model;
  allocations_to_fail = 2;
  assert_int_not_equal(load_with("gpu", &model), TN_OK);
  assert_string_equal(journal->events, "CkfD");
}

static void the_order_holds_whichever_step_fails(void **state) {
  (void)state;
  bool fired = true;
  for (long nth = 1; fired; nth++) {
    plugin_journal *journal = fresh_journal();
    tn_model model = {0};
    tn__fault_arm(nth, false);
    load_with("nnapi", &model);
    fired = tn__fault_disarm();
    tn_model_dispose(model, 0);
    const char *events = journal->events;
    assert_true(strcmp(events, "CkfD") == 0 || (fired && (strcmp(events, "CD") == 0 || !*events)));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_that_is_too_old_is_told_both_versions),
      cmocka_unit_test(lists_the_delegates_whose_symbols_it_has),
      cmocka_unit_test(uses_them_and_gives_the_gpu_a_thread_of_its_own),
      cmocka_unit_test(a_factory_that_gives_null_is_skipped),
      cmocka_unit_test(the_order_holds_when_allocation_fails),
      cmocka_unit_test(the_order_holds_whichever_step_fails),
  };
  return cmocka_run_group_tests(tests, link_engine, NULL);
}
