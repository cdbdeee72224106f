/* When a model gets an entry, and how it comes to use it. */
#include <sys/vfs.h>

#include "budget/booking.h"
#include "cache/helpers.h"
#include "source/hash.h"
#include "support/workload.h"

static uint64_t bytes_read(void) {
  char text[512] = "";
  FILE *file = fopen("/proc/self/io", "re");
  assert_true(fread(text, 1, sizeof text - 1, file) > 0);
  fclose(file);
  return strtoull(text + strlen("rchar:"), NULL, 10);
}

static void assert_moves_and_reads_little(const workload *real) {
  session first;
  struct stat status;
  session_prepare(&first, real);
  session_load(&first, 1, 0);
  assert_contains(why_unprepared(first.model).text, "in the background");
  uint64_t version = tn_model_version(first.model);
  uint64_t answer = session_run(&first);
  eventually(session_run(&first) == answer && is_prepared(first.model));
  assert_true(tn_model_version(first.model) != version);
  assert_int_equal(session_run(&first), answer);
  assert_int_equal(child_count(), 0);
  assert_true(mapped_bytes("a cache") > MIB && memory_of(first.model).shared.now > MIB);
  assert_true(stat(cache.text, &status) == 0 && (status.st_mode & 077) == 0);
  assert_int_equal(in_cache("*").count, 1);

  tn_model_dispose(first.model, 0);
  assert_int_equal(mapped_bytes("a cache"), 0);
  uint64_t before = bytes_read();
  session_load(&first, 2, 0);
  assert_true(is_prepared(first.model));
  assert_ok(tn_model_suspend(first.model, 0, &last_error));
  assert_ok(tn_model_resume(first.model, 0, &last_error));
  assert_at_most(4 * (bytes_read() - before), tn__path_stamp(workload_path(real)).bytes);
  session_end(&first);
}

TEST(by_default_a_model_moves_to_its_entry_and_later_loads_read_little) {
  assert_moves_and_reads_little(workload_named("Pose lite"));
  assert_ok(tn_cache_clear(NULL, &last_error));
  assert_moves_and_reads_little(workload_named("OCR recognition"));
}

TEST(a_refusal_is_remembered_and_told) {
  test_path path = made("batch.onnx"); /* which has no weights to map */
  tn_load_options options = {.size = sizeof options, .path = path.text, .cache = TN_CACHE_ON};
  assert_fails(tn_model_prepare(load_with(&options), &last_error), TN_UNSUPPORTED, "no weight");
  assert_contains(why_unprepared(load_with(&options)).text, "no weight");
  assert_int_equal(in_cache("*").count, 1);
  shell("touch -d '2 days ago' '%s'/*", cache.text);
  assert_contains(why_unprepared(load_with(&options)).text, "in the background");
}

TEST(a_model_whose_file_is_replaced_before_it_is_prepared_says_so) {
  test_path path = copy_to_scratch(made("batch").text, "replaced");
  tn_model model = load_cached(path.text);
  rename_over(copy_to_scratch(made("positives").text, "next").text, path.text);
  assert_ok(try_batch(model, 1));
  eventually(strstr(why_unprepared(model).text, "changed before it was prepared"));
  assert_ok(try_batch(model, 2));
}

TEST(a_model_whose_file_is_deleted_before_it_is_prepared_says_so) {
  test_path path = copy_to_scratch(made("batch").text, "deleted");
  tn_model model = load_cached(path.text);
  assert_int_equal(unlink(path.text), 0);
  assert_fails(tn_model_prepare(model, &last_error), TN_NOT_FOUND, "deleted before");
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 1));
  assert_contains(why_unprepared(model).text, "deleted before");
}

TEST(a_cache_that_was_removed_is_not_made_again_for_a_model_from_before) {
  tn_model model = load_cached(made("batch").text);
  shell("rm -r '%s'", cache.text);
  assert_ok(try_batch(model, 1));
  eventually(strstr(why_unprepared(model).text, "cannot be written"));
  assert_int_equal(tn__file_kind(cache.text), TN_FILE_MISSING);
}

TEST(a_refusal_for_size_ends_when_the_limit_is_raised) {
  test_path path = dev_path("models/ocr_cls.onnx"); /* whose entry is the larger */
  char limit[32];
  snprintf(limit, sizeof limit, "%d", (int)tn__path_stamp(path.text).bytes);
  tn_load_options options = {.size = sizeof options, .path = path.text, .cache = TN_CACHE_ON};
  setenv("TENURE_CACHE_LIMIT", limit, 1);
  assert_fails(tn_model_prepare(load_with(&options), &last_error), TN_UNSUPPORTED, "Raise");
  assert_contains(why_unprepared(load_with(&options)).text, "Raise");
  unsetenv("TENURE_CACHE_LIMIT");
  assert_contains(why_unprepared(load_with(&options)).text, "in the background");
}

static void note_status(void *status, const tn_result *result) {
  *(_Atomic tn_status *)status = result->status;
}

TEST(a_dispose_ends_a_prepares_wait_for_room) {
  static _Atomic tn_status status;
  tn_model model = load_cached(made("batch").text);
  tn_booking all_of_it = {0};
  assert_ok(tn_set_budget(64 << 20, 0, &last_error));
  assert_ok(tn__booking_make(&all_of_it, 64 << 20, &(tn_stop){0}, &last_error));
  assert_ok(tn_model_submit_action(model, TN_ACTION_PREPARE, 0, note_status, &status, &last_error));
  eventually(tn__room_waiting() > 0);
  tn_model_dispose(model, 0);
  eventually(status == TN_DISPOSED);
  tn__booking_end(&all_of_it);
  assert_ok(tn_set_budget(0, 0, &last_error));
}

TEST(a_model_that_never_runs_is_prepared_too_and_so_are_its_twins) {
  tn_model models[] = {load_cached(made("batch").text), load_cached(made("batch").text)};
  eventually(is_prepared(models[0]) && is_prepared(models[1]));
  assert_ok(try_batch(models[1], 1));
}

TEST(an_isolated_model_moves_too_and_shares_the_entry) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  options.cache = TN_CACHE_ON;
  options.flags = TN_LOAD_ISOLATE;
  tn_model model = load_with(&options);
  eventually(try_batch(model, 1) == TN_OK && is_prepared(model));
  assert_ok(try_batch(model, 2));
  assert_true(is_prepared(load_cached(path.text)));
}

TEST(moving_never_loses_state) {
  tn_model model = load_cached(made("counter").text);
  assert_gives(model, FLOATS(2), 2);
  assert_ok(tn_model_prepare(model, &last_error));
  assert_contains(why_unprepared(model).text, "lose its state");
  assert_gives(model, FLOATS(3), 5);
  assert_ok(tn_model_reset(model, &last_error));
  assert_true(is_prepared(model));
  assert_gives(model, FLOATS(3), 3);
}

static void assert_unprepared(tn_load_options options, const char *why) {
  tn_model model = load_with(&options);
  assert_ok(try_batch(model, 1));
  assert_contains(why_unprepared(model).text, why);
  tn_model_dispose(model, 0);
}

TEST(the_info_says_why_a_model_is_not_prepared) {
  test_path path = made("batch");
  test_path blocked = scratch_path("a file/cache");
  tn_load_options options = options_for(path.text);
  struct statfs disk;
  assert_unprepared(options, "under 1 MiB");
  setenv("TENURE_CACHE", "0", 1);
  assert_unprepared(options, "TENURE_CACHE turns");
  options.cache_folder = cache.text;
  options.cache = TN_CACHE_OFF;
  assert_unprepared(options, "is off");
  options.cache = TN_CACHE_DEFAULT;
  setenv("TENURE_CACHE_LIMIT", "10", 1);
  assert_unprepared(options, "Raise TENURE_CACHE_LIMIT");
  setenv("TENURE_CACHE_LIMIT", "lots", 1);
  assert_unprepared(options, "TENURE_CACHE_LIMIT");
  unsetenv("TENURE_CACHE_LIMIT");
  write_file(scratch_path("a file").text, "", 0);
  options.cache_folder = blocked.text;
  assert_unprepared(options, "cannot be written");
  assert_int_equal(statfs("/dev/shm", &disk), 0);
  options.cache_folder = "/dev/shm/tenure-test-never-made";
  assert_unprepared(options, "is in memory");
  assert_int_equal(tn__file_kind(cache.text), TN_FILE_MISSING);
  options.cache = 3;
  assert_fails(tn_model_load(&options, &(tn_model){0}, &last_error), TN_INVALID_ARGUMENT, "cache");
}

TEST(a_file_in_memory_is_not_copied_to_disk_unasked) {
  char path[64];
  snprintf(path, sizeof path, "/dev/shm/tenure-test-%d", (int)getpid());
  shell("cp '%s' %s", workload_path(workload_named("Pose lite")), path);
  tn_model model = load_path(path);
  unlink(path);
  assert_contains(why_unprepared(model).text, "file is in memory");
}

TEST(no_cache_is_made_in_another_users_home) {
  test_path home = scratch_path("their home");
  assert_int_equal(mkdir(home.text, 0755), 0);
  pid_t child = start_child();
  if (child == 0) {
    /* Only root can give a folder away, and only root could write there. */
    bool given_away = chown(home.text, 12345, 12345) == 0;
    unsetenv("TENURE_CACHE");
    setenv("XDG_CACHE_HOME", home.text, 1);
    _exit(given_away != (strstr(why_unprepared(load("batch")).text, "no home") != NULL));
  }
  assert_exits_well(child);
}

TEST(bytes_are_written_to_disk_only_on_request_and_a_recipe_keeps_the_request) {
  tn_load_options options = options_for(NULL);
  void *bytes = read_file(made("batch").text, &options.bytes.bytes);
  options.bytes.data = bytes;
  tn_model model = load_with(&options);
  assert_ok(try_batch(model, 1));
  assert_fails(tn_model_prepare(model, &last_error), TN_UNSUPPORTED, "given as bytes");
  assert_int_equal(tn__file_kind(cache.text), TN_FILE_MISSING);

  setenv("TENURE_CACHE", "0", 1);
  options.cache_folder = cache.text;
  model = load_with(&options);
  free(bytes);
  eventually(try_batch(model, 1) == TN_OK && is_prepared(model));
  tn_load_options again = {.size = sizeof again};
  void *recipe = NULL;
  assert_ok(tn_model_recipe(model, &recipe, &again.recipe_bytes, &last_error));
  again.recipe = recipe;
  model = load_with(&again);
  tn_free(recipe);
  assert_true(is_prepared(model));
  assert_ok(try_batch(model, 2));
}

TEST(a_range_is_written_to_disk_only_on_request_and_even_after_its_dispose) {
  tn_range range = range_in("archive", made("batch").text, 4100);
  tn_load_options options = options_for(NULL);
  options.range = &range;
  assert_fails(tn_model_prepare(load_with(&options), &last_error), TN_UNSUPPORTED, "a range");
  options.cache_folder = cache.text;
  tn_model model = load_with(&options);
  close((int)range.descriptor);
  assert_ok(try_batch(model, 1));
  tn_model_dispose(model, 0);
  eventually(entry_count() == 1);
  range = range_in("another", made("batch").text, 8);
  model = load_with(&options);
  close((int)range.descriptor);
  assert_true(is_prepared(model));
  assert_ok(try_batch(model, 2));
}

TEST(a_range_is_not_taken_for_its_near_twin_in_the_same_file) {
  test_path path = dev_path("models/face_detection_short_range.tflite");
  tn_range range = range_in("archive", path.text, 0);
  size_t bytes;
  char *twin = read_file(path.text, &bytes);
  twin[bytes / 2] ^= 1; /* in a weight, between the samples that name an entry */
  assert_int_equal(pwrite((int)range.descriptor, twin, bytes, 1 << 20), bytes);
  free(twin);
  assert_int_equal(ftruncate((int)range.descriptor, 2 << 20), 0);
  range.bytes = 1 << 19; /* a smaller one is read whole anyway */
  eventually(!tn__stamp_unsettled(tn__path_stamp(scratch_path("archive").text))); /* to be marked */
  tn_load_options options = options_for(NULL);
  options.range = &range;
  options.cache_folder = cache.text;
  assert_ok(tn_model_prepare(load_with(&options), &last_error));
  assert_true(is_prepared(load_with(&options)));
  range.offset = 1 << 20;
  tn_model other = load_with(&options);
  close((int)range.descriptor);
  assert_ok(tn_model_prepare(other, &last_error));
  assert_int_equal(entry_count(), 2);
}

TEST(a_prepared_model_outlives_its_file_being_overwritten_in_place) {
  for (uint32_t flags = 0; flags <= TN_LOAD_ISOLATE; flags++) {
    test_path path = copy_to_scratch(made("batch").text, "overwritten");
    tn_load_options options = options_for(path.text);
    options.cache = TN_CACHE_ON;
    options.flags = flags;
    tn_model model = load_with(&options);
    assert_ok(tn_model_prepare(model, &last_error));
    write_file(path.text, "", 0);
    assert_ok(try_batch(model, 1));
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_ok(try_batch(model, 2));
    assert_ok(tn_cache_clear(NULL, &last_error));
    assert_ok(try_batch(model, 3));
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_fails(try_batch(model, 4), TN_MODEL_CHANGED, "no copy");
  }
}

TEST(the_entries_that_were_used_longest_ago_make_room) {
  static const char *const names[] = {"batch", "add", "scalar"};
  for (size_t i = 0; i < 2; i++) {
    tn_model_dispose(load_prepared(made(names[i]).text), 0);
  }
  shell("touch -d '1 hour ago' '%s'/*", cache.text);
  assert_true(is_prepared(load_cached(made(names[0]).text)));
  tn_cache_info *info = NULL;
  assert_ok(tn_cache_list(NULL, &info, &last_error));
  assert_contains(info->entries[0]->model, names[0]);
  assert_string_equal(info->entries[0]->engine, engine->name);
  char limit[32]; /* each entry counts for 16 KiB more than its files */
  snprintf(limit, sizeof limit, "%d", (int)(2 * info->entries[0]->bytes) + (24 << 10));
  tn_free(info);
  setenv("TENURE_CACHE_LIMIT", limit, 1);
  load_prepared(made(names[2]).text);
  assert_int_equal(entry_count(), 2);
  assert_true(is_prepared(load_cached(made(names[0]).text)));
  assert_false(is_prepared(load_cached(made(names[1]).text)));
}

TEST(clearing_removes_entries_and_nothing_else) {
  tn_model model = load_prepared(made("batch").text);
  shell("cd '%s' && mkdir my-work 0123456789abcdef-notes tenure-draft && touch a-file", cache.text);
  assert_ok(tn_cache_clear(NULL, &last_error));
  assert_int_equal(in_cache("*").count, 3);
  assert_int_equal(in_cache("my-work").count + in_cache("*-notes").count, 2);
  assert_ok(try_batch(model, 1));
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cache_test(by_default_a_model_moves_to_its_entry_and_later_loads_read_little),
      cache_test(a_refusal_is_remembered_and_told),
      cache_test(a_model_whose_file_is_replaced_before_it_is_prepared_says_so),
      cache_test(a_model_whose_file_is_deleted_before_it_is_prepared_says_so),
      cache_test(a_cache_that_was_removed_is_not_made_again_for_a_model_from_before),
      cache_test(a_refusal_for_size_ends_when_the_limit_is_raised),
      cache_test(a_dispose_ends_a_prepares_wait_for_room),
      cache_test(a_model_that_never_runs_is_prepared_too_and_so_are_its_twins),
      cache_test(an_isolated_model_moves_too_and_shares_the_entry),
      cache_test(moving_never_loses_state),
      cache_test(the_info_says_why_a_model_is_not_prepared),
      cache_test(a_file_in_memory_is_not_copied_to_disk_unasked),
      cache_test(no_cache_is_made_in_another_users_home),
      cache_test(bytes_are_written_to_disk_only_on_request_and_a_recipe_keeps_the_request),
      cache_test(a_range_is_written_to_disk_only_on_request_and_even_after_its_dispose),
      cache_test(a_range_is_not_taken_for_its_near_twin_in_the_same_file),
      cache_test(a_prepared_model_outlives_its_file_being_overwritten_in_place),
      cache_test(the_entries_that_were_used_longest_ago_make_room),
      cache_test(clearing_removes_entries_and_nothing_else),
  };
  return run_cache_tests(argc, argv, tests, COUNT(tests));
}
