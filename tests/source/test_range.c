/* A model that is part of an open file; and a load that is cancelled. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "fake/fake.h"
#include "source/source.h"

enum { BYTES = 1 << 18 };

/* The fake engine's traits, padded with zeros to a size that is worth mapping. */
static tn_range padded_range(const char *start, uint64_t offset) {
  static char model[BYTES];
  strncpy(model, start, sizeof model - 1);
  test_path path = scratch_path("padded");
  write_file(path.text, model, sizeof model);
  return range_in("archive", path.text, offset);
}

static tn_load_options range_options(const tn_range *range) {
  return (tn_load_options){.size = sizeof(tn_load_options), .engine = "fake", .range = range};
}

static tn_status try_range(tn_range range) {
  tn_load_options options = range_options(&range);
  tn_model model;
  tn_status status = tn_model_load(&options, &model, E);
  tn_model_dispose(model, 0);
  return status;
}

static tn_model load_and_close(tn_range range) {
  tn_load_options options = range_options(&range);
  tn_model model;
  assert_ok(tn_model_load(&options, &model, E));
  close((int)range.descriptor);
  return model;
}

TEST(it_is_mapped_wherever_its_engine_allows_and_read_elsewhere) {
  const struct {
    const char *start;
    uint64_t offset;
    bool mapped;
  } cases[] = {{"plain", 0, true},         {"plain", 4112, true},      {"plain", 4100, false},
               {"....TFL3", 70004, true},  {"....TFL3", 4092, true},   {"....TFL3", 4098, false},
               {"....TFL3", 70001, false}, {"plain", 5ULL << 30, true}};
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    tn_range range = padded_range(cases[i].start, cases[i].offset);
    tn_load_options options = range_options(&range);
    tn_recipe recipe;
    tn_source source = {.recipe = &recipe};
    tn_bytes model;
    assert_ok(tn__recipe_init(&recipe, &options, E));
    close((int)range.descriptor);
    assert_ok(tn__source_model(&source, &model, E));
    assert_int_equal(model.bytes, BYTES);
    assert_string_equal((const char *)model.data, cases[i].start);
    assert_int_equal(model.data[BYTES - 1], 0);
    assert_int_equal(tn__source_bytes(&source), cases[i].mapped ? 0 : BYTES);
    assert_int_equal(mapped_bytes("archive") > 0, cases[i].mapped);
    tn__source_close(&source);
    tn__recipe_free(&recipe);
    assert_int_equal(mapped_bytes("archive"), 0);
  }
}

TEST(a_bad_range_is_an_error_that_leaves_no_descriptor) {
  tn_range range = padded_range("plain", 16);
  intptr_t file = range.descriptor;
  uint64_t end = (uint64_t)lseek((int)file, 0, SEEK_END);
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  int unreadable = open(scratch_path("archive").text, O_WRONLY | O_CLOEXEC);
  int files = open_file_count();
  assert_refused(try_range((tn_range){file, end + 1, 1}), "past the end");
  assert_refused(try_range((tn_range){file, 16, end - 15}), "pass the end");
  assert_refused(try_range((tn_range){file, 16, UINT64_MAX - 1}), "pass the end");
  assert_fails(try_range((tn_range){file, 16, 0}), TN_BAD_MODEL, "empty");
  assert_fails(try_range((tn_range){file, end, TN_TO_END}), TN_BAD_MODEL, "empty");
  assert_fails(try_range((tn_range){-1, 0, 1}), TN_NOT_FOUND, "descriptor, -1");
  assert_fails(try_range((tn_range){ends[0], 0, 1}), TN_NOT_FOUND, "not a regular file");
  assert_fails(try_range((tn_range){unreadable, 0, 1}), TN_NOT_FOUND, "for reading");
  assert_ok(try_range((tn_range){file, 16, end - 16}));
  assert_ok(try_range((tn_range){file, 16, TN_TO_END}));

  tn_model model;
  tn_load_options options = fake_options("plain");
  options.range = &range;
  assert_refused(tn_model_load(&options, &model, E), "range without");
  options = range_options(&range);
  options.path = "model";
  assert_refused(tn_model_load(&options, &model, E), "range without");
  options.path = options.engine = NULL;
  options.name = "in the archive";
  assert_fails(tn_model_load(&options, &model, E), TN_BAD_MODEL, "in the archive");
  assert_int_equal(open_file_count(), files);
  close(ends[0]), close(ends[1]), close(unreadable), close((int)file);
}

TEST(it_outlives_the_callers_descriptor_and_its_files_name) {
  int files = open_file_count();
  tn_range range = padded_range("plain", 16);
  tn_load_options options = range_options(&range);
  outcome loaded = {0};
  assert_ok(tn_model_submit_load(&options, record_outcome, &loaded, E));
  close((int)range.descriptor);
  assert_int_equal(unlink(scratch_path("archive").text), 0);
  wait_until(loaded.calls == 1);
  assert_int_equal(loaded.status, TN_OK);
  assert_ok(tn_model_suspend(loaded.model, 0, E));
  assert_int_equal(mapped_bytes("archive"), 0);
  assert_ok(run_once(loaded.model));
  assert_int_equal(open_file_count(), files + 1);
  assert_fails(tn_model_reload(loaded.model, E), TN_UNSUPPORTED, "range");
  tn_info *info;
  assert_ok(tn_model_info(loaded.model, &info, E));
  assert_true(!info->path && info->file_count == 0);
  assert_string_equal(info->name, "<262144 bytes>");
  tn_free(info);
  tn_model_dispose(loaded.model, 0);
  assert_int_equal(open_file_count(), files);
}

static void overwrite(uint64_t at, char with) {
  int file = open(scratch_path("archive").text, O_WRONLY | O_CLOEXEC);
  assert_int_equal(pwrite(file, &with, 1, (off_t)at), 1);
  close(file);
}

TEST(only_a_change_inside_it_stops_a_resume_and_a_recipe) {
  tn_model model = load_and_close(padded_range("plain", 16));
  void *recipe;
  size_t bytes;
  overwrite(15, '!');
  overwrite(16 + BYTES, '!');
  assert_ok(tn_model_suspend(model, 0, E));
  assert_ok(run_once(model));
  assert_ok(tn_model_suspend(model, 0, E));
  overwrite(15 + BYTES, '!');
  assert_int_equal(utimes(scratch_path("archive").text, (struct timeval[2]){0}), 0);
  assert_fails(run_once(model), TN_MODEL_CHANGED, "262144 bytes");
  assert_fails(tn_model_recipe(model, &recipe, &bytes, E), TN_MODEL_CHANGED, "262144 bytes");
  overwrite(15 + BYTES, 0);
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
}

TEST(its_recipe_is_that_of_the_same_bytes) {
  tn_model models[] = {load_and_close(padded_range("stateful", 16)), {0}};
  tn_load_options options = range_options(NULL);
  void *file = read_file(scratch_path("padded").text, &options.bytes.bytes);
  options.bytes.data = file;
  assert_ok(tn_model_load(&options, &models[1], E));
  void *recipes[2];
  size_t bytes[2];
  for (size_t i = 0; i < 2; i++) {
    assert_ok(tn_model_recipe(models[i], &recipes[i], &bytes[i], E));
    tn_model_dispose(models[i], 0);
  }
  assert_int_equal(bytes[0], bytes[1]);
  assert_memory_equal(recipes[0], recipes[1], bytes[0]);
  options = range_options(&(tn_range){0});
  options.recipe = recipes[0];
  options.recipe_bytes = bytes[0];
  assert_refused(tn_model_load(&options, &models[0], E), "range without");
  tn_free(recipes[0]), tn_free(recipes[1]), free(file);
}

TEST(a_token_cancels_a_load_before_it_and_during_it_but_not_the_model_afterwards) {
  tn_load_options options = fake_options("");
  tn_model model;
  assert_ok(tn_token_create(&options.token, E));
  assert_ok(tn_model_load(&options, &model, E));
  tn_token_cancel(options.token);
  assert_ok(tn_model_suspend(model, 0, E));
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
  assert_fails(tn_model_load(&options, &model, E), TN_CANCELLED, "load was cancelled");
  assert_int_equal(fake.created, 2);
  tn_token_release(options.token);
  assert_fails(tn_model_load(&options, &model, E), TN_DISPOSED, "token was released");

  outcome loaded = {0};
  fake.stall_create = true;
  assert_ok(tn_token_create(&options.token, E));
  assert_ok(tn_model_submit_load(&options, record_outcome, &loaded, E));
  wait_until(fake.created == 3);
  tn_token_cancel(options.token);
  tn_token_release(options.token);
  fake.stall_create = false;
  wait_until(loaded.calls == 1);
  assert_int_equal(loaded.status, TN_CANCELLED);
  assert_int_equal(loaded.model.id, 0);
  assert_int_equal(fake.instances, 0);
}

TEST(a_loads_token_may_be_released_while_the_load_waits) {
  enum { LOADS = 8 };
  outcome loaded[LOADS] = {0};
  tn_load_options options = fake_options("");
  fake.stall_create = true;
  assert_ok(tn_token_create(&options.token, E));
  for (int i = 0; i < LOADS; i++) {
    assert_ok(tn_model_submit_load(&options, record_outcome, &loaded[i], E));
  }
  tn_token_release(options.token);
  fake.stall_create = false;
  for (int i = 0; i < LOADS; i++) {
    wait_until(loaded[i].calls == 1);
    assert_int_equal(loaded[i].status, TN_OK);
    tn_model_dispose(loaded[i].model, 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(it_is_mapped_wherever_its_engine_allows_and_read_elsewhere),
      fake_test(a_bad_range_is_an_error_that_leaves_no_descriptor),
      fake_test(it_outlives_the_callers_descriptor_and_its_files_name),
      fake_test(only_a_change_inside_it_stops_a_resume_and_a_recipe),
      fake_test(its_recipe_is_that_of_the_same_bytes),
      fake_test(a_token_cancels_a_load_before_it_and_during_it_but_not_the_model_afterwards),
      fake_test(a_loads_token_may_be_released_while_the_load_waits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
