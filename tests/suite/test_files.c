/* A loaded model keeps answering, whatever becomes of its files. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "model/preparing.h"
#include "os/file.h"
#include "os/folder.h"
#include "suite/suite.h"

#ifndef _WIN32
#include <sys/wait.h>
#endif

static void assert_answers_through_everything(tn_model model) {
  assert_ok(try_batch(model, 1));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(tn_model_resume(model, 0, &last_error));
  assert_ok(try_batch(model, 2));
  assert_ok(tn_model_reset(model, &last_error)); /* which restarts a worker */
  assert_ok(try_batch(model, 3));
#ifndef _WIN32 /* which has no fork */
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    _exit(try_batch(model, 4) != TN_OK || tn_model_suspend(model, 0, NULL) != TN_OK ||
          try_batch(model, 5) != TN_OK);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
#endif
  assert_ok(tn_cache_clear(scratch_path("cache").text, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 6));
}

static test_path fresh_copy(const char *model, const char *name) {
  assert_true(tn__folder_remove(copy_to_scratch(made(model).text, name).text));
  return copy_to_scratch(made(model).text, name);
}

TEST(a_model_outlives_a_file_that_is_renamed_over_it) {
  test_path path = fresh_copy("batch", "current");
  tn_model model = load_path(path.text);
  test_path next = fresh_copy("add", "next");
  rename_over(main_file_of(next.text).text, main_file_of(path.text).text);
  assert_answers_through_everything(model);
}

TEST(a_model_outlives_its_deletion) {
  test_path path = fresh_copy("batch", "current");
  tn_model model = load_path(path.text);
  assert_true(tn__folder_remove(path.text));
  assert_answers_through_everything(model);
}

static float first_answer(tn_model model) {
  tn_value output = run_one(model, ramp(SHAPE(256)));
  float answer = ((const float *)look_at(output).data)[255];
  tn_value_release(output);
  return answer;
}

TEST(external_data_is_outlived_too) {
  test_path folder = copy_to_scratch(dev_path("made/external").text, "folder");
  char path[TN_PATH_MAX];
  char weights[TN_PATH_MAX];
  assert_true(tn__path_join(path, folder.text, "model.onnx"));
  assert_true(tn__path_join(weights, folder.text, "weights.bin"));
  tn_model model = load_path(path);
  float answer = first_answer(model);
  size_t bytes = 0;
  char *zeros = read_file(weights, &bytes);
  write_file(scratch_path("zeros").text, memset(zeros, 0, bytes), bytes);
  free(zeros);
  rename_over(scratch_path("zeros").text, weights);
  assert_true(first_answer(load_path(path)) != answer);
  for (int step = 0; step < 3; step++) {
    assert_true(step != 1 || tn__folder_remove(folder.text));
    assert_true(step != 2 || tn_cache_clear(scratch_path("cache").text, NULL) == TN_OK);
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_true(first_answer(model) == answer);
  }
}

TEST(a_range_outlives_its_descriptor_and_its_file) {
  tn_range range = range_in("archive", made(engine->single_file).text, 4099);
  tn_load_options options = options_for(NULL);
  options.range = &range;
  tn_model model = load_with(&options);
  close_descriptor(range.descriptor);
  assert_true(tn__file_remove(scratch_path("archive").text));
  assert_answers_through_everything(model);
}

/* Windows has no links for ordinary users, and a model there keeps a copy of its file in place of a
 * mapping: see tests/windows/test_files.c. */
#ifndef _WIN32
TEST(a_model_outlives_a_swapped_link_and_then_its_old_target) {
  test_path old = fresh_copy("batch", "current");
  test_path link = scratch_path("link");
  unlink(link.text);
  assert_int_equal(symlink(old.text, link.text), 0);
  tn_model model = load_path(link.text);
  assert_int_equal(symlink(fresh_copy("add", "next").text, scratch_path("new link").text), 0);
  assert_int_equal(rename(scratch_path("new link").text, link.text), 0);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 1));
  assert_true(tn__folder_remove(old.text));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 2));
}

static tn_model load_uncached(const char *path) {
  tn_load_options options = options_for(path);
  options.cache = TN_CACHE_OFF;
  return load_with(&options);
}

TEST(a_file_overwritten_in_place_stops_a_resume_until_it_is_put_back) {
  test_path path = fresh_copy("batch", "changing");
  test_path file = main_file_of(path.text);
  size_t bytes = 0;
  char *original = read_file(file.text, &bytes);
  tn_model model = load_uncached(path.text);
  for (int cut = 0; cut < 2; cut++) {
    original[bytes / 2] ^= 1;
    write_file(file.text, original, cut ? 10 : bytes);
    original[bytes / 2] ^= 1;
    assert_ok(try_batch(model, cut));
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_fails(tn_model_resume(model, 0, &last_error), TN_MODEL_CHANGED, "changing");
    assert_fails(try_batch(model, cut), TN_MODEL_CHANGED, "rename it");
    write_file(file.text, original, bytes);
    assert_ok(try_batch(model, cut));
  }
  free(original);
}

TEST(a_mapped_file_that_is_cut_short_is_an_error_and_no_signal) {
  test_path path = fresh_copy("batch", "changing");
  test_path file = main_file_of(path.text);
  size_t bytes = 0;
  char *original = read_file(file.text, &bytes);
  tn_load_options options = options_for(path.text);
  options.flags |= TN_LOAD_MAP;
  options.cache = TN_CACHE_OFF;
  tn_model model = load_with(&options);
  assert_int_equal(utimes(file.text, (struct timeval[2]){0}), 0);
  assert_ok(try_batch(model, 1));
  assert_int_equal(truncate(file.text, 0), 0);
  if (memory_of(model).shared.now > 0) { /* or else the engine has its own copy */
    assert_fails(try_batch(model, 2), TN_MODEL_CHANGED, "changing");
  }
  write_file(file.text, original, bytes);
  assert_ok(try_batch(model, 3));
  free(original);
}

TEST(a_model_holds_no_descriptor) {
  test_path path = fresh_copy("batch", "current");
  tn_model_dispose(load_path(path.text), 0);
  tn__preparing_forget(); /* an earlier test's job may start a worker at any moment */
  int files = open_file_count();
  tn_model model = load_path(path.text);
  assert_true(isolated() || open_file_count() == files);
  assert_true(tn__folder_remove(path.text));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 1));
  assert_true(isolated() || open_file_count() == files);
  tn_model_dispose(model, 0);
  assert_int_equal(open_file_count(), files);
  size_t bytes;
  char maps[1 << 18] = "";
  FILE *list = fopen("/proc/self/maps", "re");
  bytes = fread(maps, 1, sizeof maps - 1, list);
  fclose(list);
  assert_true(bytes > 0 && !strstr(maps, path.text) && !strstr(maps, "tenure-model"));
}
#endif

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(a_model_outlives_a_file_that_is_renamed_over_it, 0),
      CASE(a_model_outlives_its_deletion, 0),
      CASE(external_data_is_outlived_too, EXTERNAL_DATA),
      CASE(a_range_outlives_its_descriptor_and_its_file, 0),
#ifndef _WIN32
      CASE(a_model_outlives_a_swapped_link_and_then_its_old_target, 0),
      CASE(a_file_overwritten_in_place_stops_a_resume_until_it_is_put_back, 0),
      CASE(a_mapped_file_that_is_cut_short_is_an_error_and_no_signal, 0),
      CASE(a_model_holds_no_descriptor, 0),
#endif
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
