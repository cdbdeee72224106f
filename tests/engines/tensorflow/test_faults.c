/* Fails each allocation and each call into TensorFlow in turn. */
#include "os/os.h"
#include "settings.h"

static tn_status live_once(const char *name, const tn_setting *settings, size_t count, tn_io *x) {
  tn_model model;
  tn_status status = try_load_set(name, settings, count, &model);
  if (status == TN_OK) {
    tn_io y = {0};
    status = run_model(model, x, 1, &y, 1);
    release_all(&y, 1);
    tn_model_dispose(model, 0);
  }
  return status;
}

static void assert_every_fault_is_clean(const char *name, const tn_setting *settings, size_t count,
                                        tn_value input) {
  tn_io x = {.value = input};
  assert_ok(live_once(name, settings, count, &x));
  long blocks = tn__live_blocks();
  long failures = 0;
  for (int lasting = 0; lasting < 2; lasting++) {
    bool failed = true;
    for (long nth = 1; failed; nth++) {
      tn__fault_arm(nth, lasting);
      tn_status status = live_once(name, settings, count, &x);
      failed = tn__fault_disarm();
      if (status != TN_OK) {
        assert_true(failed);
        assert_fails(status, TN_NO_MEMORY, "");
        failures++;
      }
      assert_int_equal(tn_model_list(NULL, 0), 0);
      assert_int_equal(tn__live_blocks(), blocks);
    }
  }
  assert_true(failures > 20);
  release_all(&x, 1);
}

TEST(a_saved_model_of_strings) {
  assert_every_fault_is_clean("exclaim", NULL, 0,
                              make_tensor(TN_STRING, SHAPE(1), &(tn_string){"a", 1}));
}

TEST(a_frozen_graph_whose_output_is_kept) {
  assert_every_fault_is_clean("frozen.pb", NULL, 0, ramp(SHAPE(2000, 3)));
}

TEST(a_graph_with_settings) {
  assert_every_fault_is_clean("unset.pb",
                              SETTINGS({"tensorflow.init", "v/Assign"}, {"tensorflow.fetch", "y"},
                                       {"tensorflow.feed", "x"}, {"tensorflow.target", "v/Assign"}),
                              FLOATS(1));
}

int main(int argc, char **argv) {
  const suite_case cases[] = {CASE(a_saved_model_of_strings, 0),
                              CASE(a_frozen_graph_whose_output_is_kept, 0),
                              CASE(a_graph_with_settings, 0)};
  return run_on_tensorflow(argc, argv, cases, COUNT(cases));
}
