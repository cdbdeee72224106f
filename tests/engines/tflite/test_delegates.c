/* The classic engine with a real plug-in delegate, whose journal shows the order of events. */
#include <pthread.h>
#include <string.h>

#include "engines/tflite/lite.h"

static char warnings[2048];

static void note_warning(void *context, const tn_event *event) {
  (void)context;
  if (event->level == TN_LOG_WARNING) {
    strncat(warnings, event->message, sizeof warnings - strlen(warnings) - 1);
  }
}

/* The plug-in, and then the delegate `next` if there is one. */
static tn_status load_with(const char *name, const char *mode, bool required, const char *next,
                           tn_model *model) {
  tn_setting setting = {"mode", mode};
  tn_delegate delegates[] = {{PLUGIN, required, &setting, 1}, {.name = next}};
  tn_listener listener;
  warnings[0] = 0;
  assert_ok(tn_listener_add(TN_EVENT_LOG, note_warning, NULL, &listener, &last_error));
  tn_load_options options = {.delegates = delegates, .delegate_count = next ? 2 : 1};
  tn_status status = try_load("tflite", name, options, model);
  tn_listener_remove(listener);
  return status;
}

static void is_deleted_once_and_after_the_interpreter(void **state) {
  (void)state;
  plugin_journal *journal = fresh_journal();
  tn_model model;
  assert_ok(load_with("metadata", "", true, NULL, &model));
  assert_delegates(model, PLUGIN);
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(1002, 1003));
  assert_ok(tn_model_trim(model, &last_error));
  assert_string_equal(journal->events, "CkrfD");
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(1002, 1003));
  tn_model_dispose(model, 0);
  tn_model_dispose(model, 0);
  assert_string_equal(journal->events, "CkrfDCkrfD");
}

static void one_that_cannot_be_used_is_left_out_unless_required(void **state) {
  (void)state;
  const struct {
    const char *mode, *why, *events;
  } cases[] = {{"absent", "no such hardware", ""},
               {"refuse", "the plug-in refuses", "CD"},
               {"bad_kernel", "the kernel has no room", "CkfD"},
               {"idle", "takes none", "CD"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    for (int with_next = 0; with_next < 2; with_next++) {
      plugin_journal *journal = fresh_journal();
      tn_model model;
      assert_ok(load_with("metadata", cases[i].mode, false, with_next ? "xnnpack" : NULL, &model));
      assert_contains(warnings, cases[i].why);
      assert_delegates(model, with_next ? "xnnpack" : "");
      assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(2, 3));
      assert_ok(tn_model_trim(model, &last_error));
      assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(2, 3));
      tn_model_dispose(model, 0);
      assert_string_equal(journal->events, cases[i].events);
    }
    plugin_journal *journal = fresh_journal();
    tn_model model;
    assert_fails(load_with("metadata", cases[i].mode, true, NULL, &model), TN_UNSUPPORTED,
                 cases[i].why);
    assert_string_equal(journal->events, cases[i].events);
  }
}

static void only_those_that_take_an_operator_are_reported(void **state) {
  (void)state;
  tn_model model;
  assert_ok(load_with("metadata", "", false, "xnnpack", &model));
  assert_delegates(model, PLUGIN);
  tn_model_dispose(model, 0);
  assert_ok(load_with("unsigned", "", false, "xnnpack", &model));
  assert_delegates(model, PLUGIN " xnnpack");
  tn_model_dispose(model, 0);
}

static void is_deleted_when_the_model_is_at_fault(void **state) {
  (void)state;
  plugin_journal *journal = fresh_journal();
  tn_model model;
  assert_fails(load_with("missing_op", "", false, NULL, &model), TN_UNSUPPORTED, "NoSuchOp");
  assert_string_equal(journal->events, "CD");
  assert_string_equal(warnings, "");
}

static void returns_after_shapes_that_it_refused(void **state) {
  (void)state;
  tn_model model;
  assert_ok(load_with("any_rank", "small_only", false, NULL, &model));
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(1002, 1003));
  assert_gives(model, SHAPE(3), (float[]){1, 2, 3}, FLOATS(2, 3, 4));
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(1002, 1003));
  tn_model_dispose(model, 0);
}

static void an_absent_delegate_is_skipped(void **state) {
  (void)state;
  const char *const names[] = {"gpu", "nnapi", "coreml", "cuda", "/no/such/plugin.so"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    tn_model model;
    assert_ok(load_with("metadata", "", false, names[i], &model));
    assert_contains(warnings, names[i]);
    assert_delegates(model, PLUGIN);
    tn_model_dispose(model, 0);
  }
}

static void absence_is_told_at_load_even_if_the_model_waits_for_shapes(void **state) {
  (void)state;
  tn_model model;
  assert_fails(load_with("rows_of_four", "absent", true, NULL, &model), TN_UNSUPPORTED,
               "no such hardware");
  assert_ok(load_with("rows_of_four", "absent", false, "xnnpack", &model));
  assert_contains(warnings, "no such hardware");
  assert_null(strstr(warnings, "xnnpack"));
  assert_gives(model, SHAPE(4), (float[]){1, 2, 3, 4}, FLOATS(1, 2, 3, 4));
  tn_model_dispose(model, 0);
}

static void *run_and_trim(void *model) {
  bool done = try_floats(*(tn_model *)model, SHAPE(2), NULL, NULL) == TN_OK &&
              tn_model_trim(*(tn_model *)model, NULL) == TN_OK;
  return done ? model : NULL;
}

static void stays_on_the_thread_that_made_it(void **state) {
  (void)state;
  plugin_journal *journal = fresh_journal();
  tn_model model;
  assert_ok(load_with("metadata", "", true, NULL, &model));
  pthread_t other;
  void *done = NULL;
  assert_int_equal(pthread_create(&other, NULL, run_and_trim, &model), 0);
  pthread_join(other, &done);
  assert_non_null(done);
  assert_ok(try_floats(model, SHAPE(2), NULL, NULL));
  tn_model_dispose(model, 0);
  assert_string_equal(journal->events, "CkrfDCkrfD");
  assert_false(journal->changed_thread);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(is_deleted_once_and_after_the_interpreter),
      cmocka_unit_test(one_that_cannot_be_used_is_left_out_unless_required),
      cmocka_unit_test(only_those_that_take_an_operator_are_reported),
      cmocka_unit_test(is_deleted_when_the_model_is_at_fault),
      cmocka_unit_test(returns_after_shapes_that_it_refused),
      cmocka_unit_test(an_absent_delegate_is_skipped),
      cmocka_unit_test(absence_is_told_at_load_even_if_the_model_waits_for_shapes),
      cmocka_unit_test(stays_on_the_thread_that_made_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
