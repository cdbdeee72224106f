#include "cache/helpers.h"

#include "model/preparing.h"

test_path cache;

int empty_cache(void **state) {
  (void)state;
  cache = scratch_path("a cache [1]");
  setenv("TENURE_CACHE", cache.text, 1);
  unsetenv("TENURE_CACHE_LIMIT");
  return tn__folder_remove(cache.text) ? 0 : -1;
}

int dispose_all(void **state) {
  (void)state;
  for (tn_model model; tn_model_list(&model, 1) > 0;) {
    tn_model_dispose(model, TN_DISPOSE_CANCEL);
  }
  /* What a test left queued would write to the next one's cache. */
  tn__preparing_forget();
  return 0;
}

int run_cache_tests(int argc, char **argv, const struct CMUnitTest *tests, size_t count) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  choose_engine(argc > 1 ? argv[1] : "tflite");
  if (argc > 2) {
    cmocka_set_test_filter(argv[2]);
  }
  return _cmocka_run_group_tests(engine->name, tests, count, NULL, NULL);
}

tn_model load_cached(const char *path) {
  tn_load_options options = options_for(path);
  options.cache = TN_CACHE_ON;
  return load_with(&options);
}

tn_model load_prepared(const char *path) {
  tn_model model = load_cached(path);
  assert_ok(tn_model_prepare(model, &last_error));
  assert_string_equal(why_unprepared(model).text, "");
  return model;
}

test_path why_unprepared(tn_model model) {
  test_path why;
  tn_info *info = info_of(model);
  snprintf(why.text, sizeof why.text, "%s", info->prepared ? "" : info->unprepared);
  tn_free(info);
  return why;
}

size_t entry_count(void) {
  tn_cache_info *info = NULL;
  size_t count = 0;
  assert_ok(tn_cache_list(cache.text, &info, &last_error));
  for (size_t i = 0; i < info->entry_count; i++) {
    count += !info->entries[i]->refusal;
  }
  tn_free(info);
  return count;
}

static bool add_path(void *context, const char *path) {
  path_list *list = context;
  assert_true(list->count < COUNT(list->items));
  snprintf(list->items[list->count++].text, sizeof(test_path), "%s", path);
  return true;
}

path_list in_cache(const char *pattern) {
  path_list list = {0};
  tn__glob(cache.text, pattern, add_path, &list);
  return list;
}

void shell(const char *format, ...) {
  char line[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  assert_int_equal(system(line), 0); /* NOLINT(cert-env33-c) */
}

pid_t start_child(void) {
  fflush(NULL);
  pid_t child = fork();
  assert_true(child >= 0);
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
  }
  return child;
}

void assert_exits_well(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}
