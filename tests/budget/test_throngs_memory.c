/* Real models under a budget, by the operating system's figures. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"
#include "support/throng.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define TITLES(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool is_long(void) { return getenv("TENURE_LONG") != NULL; }

static void assert_kept(throng plan) {
  throng_result result = run_throng(&plan);
  print_message("budget %.1f MiB, peak %.1f, mean %.1f\n", result.budget / MIB, result.peak / MIB,
                result.mean / MIB);
  assert_int_equal(result.refusals, 0);
  assert_int_equal(result.wrong_answers, 0);
  const char *preloaded = getenv("LD_PRELOAD");
  bool spikes = preloaded && strstr(preloaded, "mimalloc"); /* see docs/memory.md */
  assert_at_most(result.peak, (spikes ? 1.4 : 1.1) * result.budget);
  assert_at_most(result.mean, result.budget);
}

/* Their small blocks share pages, so one that is suspended gives back only part of what it had. */
TEST(copies_of_a_small_model_on_one_thread) {
  assert_kept((throng){TITLES("OCR classifier"), .models = is_long() ? 200 : 30, .threads = 1,
                       .room = is_long() ? 24 : 10, .runs = is_long() ? 2000 : 40});
}

TEST(sixteen_threads_on_one_model_with_room_for_three_runs) {
  assert_kept((throng){TITLES(is_long() ? "OCR" : "OCR of a small image"), .models = 1,
                       .threads = 16, .room = 3, .runs = is_long() ? 200 : 12});
}

TEST(three_models_on_three_threads_with_room_for_little_more_than_the_largest) {
  assert_kept((throng){is_long() ? TITLES("OCR", "Pose", "MiniLM")
                                 : TITLES("OCR of a small image", "Pose lite", "OCR recognition"),
                       .models = 3, .threads = 3, .room = 1.8, .runs = is_long() ? 100 : 6});
}

TEST(many_models_on_sixteen_threads_beside_a_greedy_host) {
  assert_kept((throng){TITLES("Face", "Hand lite", "OCR classifier", "Tiny", "Tiny on LiteRT"),
                       .models = is_long() ? 1000 : 50, .threads = 16, .room = 20,
                       .runs = is_long() ? 10000 : 60, .host_bytes = 100 << 20});
}

TEST(a_model_is_prepared_unasked_only_where_the_budget_has_room_for_that) {
  test_path cache = scratch_path("cache");
  enum { SMALL, MOSTLY_PINNED, FREE_FOR_NOW, ROOMY };
  uint64_t spare_mib[] = {[SMALL] = 20, [MOSTLY_PINNED] = 20, [ROOMY] = 200};
  for (int budget = SMALL; budget <= ROOMY; budget++) {
    session one;
    session pinned;
    session_prepare(&one, workload_named("Face"));
    session_prepare(&pinned, workload_named(budget == MOSTLY_PINNED ? "Pose" : "Tiny on TFLite"));
    session_load(&pinned, 1, TN_LOAD_PINNED);
    tn_memory held = {.size = sizeof held};
    assert_ok(tn_model_memory(pinned.model, &held, &last_error));
    assert_ok(tn_set_budget(held.total.now + (spare_mib[budget] << 20), 0, &last_error));
    tn_load_options options = {
        .size = sizeof options, .path = workload_path(one.work), .cache_folder = cache.text};
    assert_ok(tn_model_load(&options, &one.model, &last_error));
    session_run(&one);
    bool prepared = false;
    for (bool declined = false; !prepared && !declined; sleep_ms(5)) {
      tn_info *info = NULL;
      assert_ok(tn_model_info(one.model, &info, &last_error));
      prepared = info->prepared || strstr(info->unprepared, "next resume");
      declined = !prepared && strstr(info->unprepared, "budget");
      if (declined) { /* with a little more than the figure that it names, which is over half */
        spare_mib[FREE_FOR_NOW] = strtoull(strpbrk(info->unprepared, "123456789"), NULL, 10) + 16;
      }
      tn_free(info);
    }
    assert_ok(tn_set_budget(0, 0, &last_error));
    assert_int_equal(prepared, budget >= FREE_FOR_NOW);
    assert_ok(tn_cache_clear(cache.text, &last_error));
    session_end(&one);
    session_end(&pinned);
  }
}

static _Atomic int answered, failed;

static void count_answer(void *context, const tn_result *result) {
  (void)context;
  failed += result->status != TN_OK;
  for (size_t i = 0; result->status == TN_OK && i < result->output_count; i++) {
    tn_value_release(result->outputs[i].value);
  }
  answered++;
}

TEST(queued_inputs_far_beyond_the_budget_starve_no_run) {
  int runs = is_long() ? 1500 : 150;
  session ones[1500];
  session loaded;
  session_prepare(&loaded, workload_named("OCR classifier"));
  session_load(&loaded, 1, 0);
  assert_ok(tn_model_suspend(loaded.model, 0, &last_error));
  assert_ok(tn_set_budget(8 << 20, 0, &last_error));
  for (int i = 0; i < runs; i++) {
    session_prepare(&ones[i], loaded.work);
    ones[i].run.output_count = 1;
  }
  for (int i = 0; i < runs; i++) {
    assert_ok(tn_model_submit(loaded.model, &ones[i].run, count_answer, NULL, &last_error));
    session_end(&ones[i]);
  }
  while (answered < runs) {
    sleep_ms(1);
  }
  assert_int_equal(failed, 0);
  assert_ok(tn_set_budget(0, 0, &last_error));
  session_end(&loaded);
}

int main(int count, char **arguments) {
  if (count > 1) {
    cmocka_set_test_filter(arguments[1]);
  }
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(copies_of_a_small_model_on_one_thread),
      cmocka_unit_test(sixteen_threads_on_one_model_with_room_for_three_runs),
      cmocka_unit_test(three_models_on_three_threads_with_room_for_little_more_than_the_largest),
      cmocka_unit_test(many_models_on_sixteen_threads_beside_a_greedy_host),
      cmocka_unit_test(a_model_is_prepared_unasked_only_where_the_budget_has_room_for_that),
      cmocka_unit_test(queued_inputs_far_beyond_the_budget_starve_no_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
