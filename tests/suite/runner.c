/* Runs a program's cases on each engine in turn. */
#include <stdio.h>

#include "suite/suite.h"

const suite_engine *engine;

static bool is_set(const char *variable) {
  const char *value = getenv(variable);
  return value && strcmp(value, "1") == 0;
}

bool isolated(void) { return is_set("TENURE_SUITE_ISOLATE"); }

bool prepared(void) { return is_set("TENURE_SUITE_PREPARED"); }

const char *emulator(void) { return getenv("TENURE_SUITE_EMULATOR"); }

int rounds(int usual, int full) {
  if (is_set("TENURE_LONG")) {
    return full;
  }
#if defined(__SANITIZE_ADDRESS__) || defined(_WIN32) /* where Wine makes each call dear */
  usual /= 10;
#endif
  return 3 + (isolated() || emulator() ? usual / 20 : usual);
}

int load_rounds(int usual, int full) {
  return rounds(usual / engine->load_cost / (isolated() ? 10 : 1), full);
}

void choose_engine(const char *name) {
  for (engine = suite_engines; strcmp(engine->name, name) != 0; engine++) {
    if (engine == &suite_engines[COUNT(suite_engines) - 1]) {
      fprintf(stderr, "no engine is named %s\n", name);
      exit(2);
    }
  }
}

/* Cases leave their models to this, so that one that fails spoils no other. */
static int clean_up(void **state) {
  (void)state;
  for (tn_model model; tn_model_list(&model, 1) > 0;) {
    tn_model_dispose(model, TN_DISPOSE_CANCEL);
  }
  return tn_set_budget(0, 0, NULL) == TN_OK ? 0 : -1;
}

static int run_cases(const suite_case *cases, size_t count) {
  struct CMUnitTest *tests = calloc(count, sizeof *tests);
  char(*names)[128] = calloc(count, sizeof *names);
  size_t used = 0;
  for (size_t i = 0; tests && names && i < count; i++) {
    if (engine_has(cases[i].needs)) {
      snprintf(names[used], sizeof *names, "%s: %s", engine->name, cases[i].name);
      tests[used] = (struct CMUnitTest){
          .name = names[used], .test_func = cases[i].test, .teardown_func = clean_up};
      used++;
    }
  }
  int failures =
      tests && names ? _cmocka_run_group_tests(engine->name, tests, used, NULL, NULL) : 1;
  free(names);
  free(tests);
  return failures;
}

int run_suite(int argc, char **argv, const suite_case *cases, size_t count) {
  set_variable("TF_CPP_MIN_LOG_LEVEL", NULL); /* which scripts/env sets for Python alone */
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  if (argc > 2) {
    cmocka_set_test_filter(argv[2]);
  }
  int failures = 0;
  for (size_t i = 0; i < (argc > 1 ? 1 : COUNT(suite_engines)); i++) {
    choose_engine(argc > 1 ? argv[1] : suite_engines[i].name);
    failures += run_cases(cases, count);
  }
  if (prepared() && prepared_count == 0) {
    fputs("no model was prepared\n", stderr);
    return 1;
  }
  return failures != 0;
}
