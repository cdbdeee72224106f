/* What tenure takes for granted about the engines that Microsoft's compiler built. */
#include "engines/onnx/loops.h"
#include "engines/tflite/delegates.h"
#include "engines/tflite_shared/base.h"
#include "model/tenant.h"
#include "os/library.h"
#include "support/workload.h"
#include "windows/helpers.h"

/* If they were unknown, every request would seem to be in one, and none could be refused. */
TEST(onnx_runtimes_parallel_loops_are_learned) {
  test_path path = made("scratch.onnx");
  tn_load_options options = {
      .size = sizeof options, .path = path.text, .threads = 2, .memory_cap = 32 << 20};
  tn_model model = load_with(&options);
  assert_false(tn__ort_may_be_in_loop());
  assert_fails(try_one(model, NULL, ramp(SHAPE(25600)), NULL), TN_OVER_BUDGET, "cap");
  assert_at_most(memory_of(model).scratch.peak, 32 << 20);
  assert_gives(model, FLOATS(2), 1025);
}

TEST(xnnpack_is_laid_out_as_we_know_it) {
  session face;
  session_prepare(&face, workload_named("Face"));
  session_load(&face, 2, 0);
  session_run(&face);
  assert_true(tn__tflite_has_provider());
  tn_tenant *tenant = tn__tenant_pin(face.model);
  const tn_tflite_base *base = tenant->instance.object;
  tn__tenant_unpin(tenant);
  assert_true(base->weights.own_bytes > MIB);
  assert_true(base->scratch.workspace && base->scratch.workspace->bytes > MIB);
  session_end(&face);
}

TEST(an_engine_that_windows_lacks_says_what_to_do) {
  const char *const cases[][3] = {{"batch.tflite", "litert", "Use the engine \"tflite\""},
                                  {"batch.savedmodel", NULL, "pip install tensorflow"},
                                  {"frozen.pb", NULL, "convert the model"}};
  for (size_t i = 0; i < 2 * COUNT(cases); i++) {
    test_path path = made(cases[i / 2][0]);
    tn_load_options options = options_for(path.text);
    options.engine = cases[i / 2][1];
    options.flags = i % 2 ? TN_LOAD_ISOLATE : 0;
    assert_fails(tn_model_load(&options, &(tn_model){0}, &last_error), TN_NO_ENGINE,
                 cases[i / 2][2]);
  }
}

TEST(a_bare_name_is_never_one_of_the_systems_libraries) {
  char why[256];
  assert_null(GetModuleHandleW(L"winmm.dll"));
  assert_null(tn__library_open("winmm.dll", why, sizeof why));
  assert_non_null(strstr(why, "No such file"));
  assert_non_null(LoadLibraryW(L"winmm.dll"));
  assert_ptr_equal(tn__library_open("winmm.dll", why, sizeof why), GetModuleHandleW(L"winmm.dll"));
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(onnx_runtimes_parallel_loops_are_learned, EXACT_CAP),
      CASE(xnnpack_is_laid_out_as_we_know_it, SIGNATURES),
      CASE(a_bare_name_is_never_one_of_the_systems_libraries, SIGNATURES),
      CASE(an_engine_that_windows_lacks_says_what_to_do, SIGNATURES),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
