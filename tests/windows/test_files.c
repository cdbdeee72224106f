/* Windows lets nobody replace a file that is open or mapped, so a loaded model's is neither. */
#include "engines/remote/preparer.h"
#include "os/os.h"
#include "source/pin.h"
#include "windows/helpers.h"

typedef enum { REPLACE, OVERWRITE, REMOVE, CHANGES } change;

static void make_change(const char *path, change how) {
  wchar_t wide[TN_PATH_MAX];
  assert_true(tn__path_widen(path, wide));
  /* Wine allows more than Windows does, so this first shows that nobody has it at all. */
  HANDLE alone = CreateFileW(wide, GENERIC_WRITE | DELETE, 0, NULL, OPEN_EXISTING, 0, NULL);
  assert_true(alone != INVALID_HANDLE_VALUE && CloseHandle(alone));
  assert_int_equal(mapped_bytes(tn__path_name(path)), 0);
  if (how == REMOVE) {
    assert_true(DeleteFileW(wide));
  } else if (how == OVERWRITE) {
    write_file(path, "new", 3);
  } else {
    write_file(scratch_path("next").text, "new", 3);
    rename_over(scratch_path("next").text, path);
  }
}

static void assert_outlives_changes(uint32_t flags, bool prepare) {
  test_path cache = new_folder("cache");
  for (change how = REPLACE; how < CHANGES; how++) {
    model_files files = write_model(new_folder("served").text);
    tn_load_options options = options_for(files.files[0].text);
    options.flags = flags;
    options.cache_folder = prepare ? cache.text : NULL;
    tn_model model = load_with(&options);
    assert_ok(prepare ? tn_model_prepare(model, &last_error) : TN_OK);
    assert_int_equal(is_prepared(model), prepare);
    for (size_t i = 0; i < files.count; i++) {
      make_change(files.files[i].text, how);
    }
    assert_answers(model);
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_answers(model);
    tn_model_dispose(model, 0);
  }
}

TEST(a_model_outlives_its_files) { assert_outlives_changes(0, false); }
TEST(a_prepared_one_does) { assert_outlives_changes(0, true); }
TEST(an_isolated_one_does) { assert_outlives_changes(TN_LOAD_ISOLATE, false); }
TEST(a_prepared_and_isolated_one_does) { assert_outlives_changes(TN_LOAD_ISOLATE, true); }

TEST(preparing_unasked_leaves_the_models_file_alone) {
  test_path cache = new_folder("cache");
  test_path path = write_model(new_folder("served").text).files[0];
  tn_load_options options = options_for(path.text);
  options.cache_folder = cache.text;
  tn_model model = load_with(&options);
  make_change(path.text, REPLACE);
  assert_answers(model);
  await(is_prepared(model));
  assert_answers(model);
}

TEST(a_reload_takes_the_file_that_replaced_the_old_one) {
  test_path path = copy_to_scratch(made("identity_float32").text, "reloaded");
  tn_model model = load_path(path.text);
  rename_over(copy_to_scratch(made("positives").text, "next").text, path.text);
  assert_gives(model, FLOATS(1, -1), 1, -1);
  assert_ok(tn_model_reload(model, &last_error));
  assert_gives(model, FLOATS(1, -1), 1);
}

static bool count_file(void *count, const char *path) { return (void)path, ++*(int *)count; }

static int files_in(const char *folder) {
  int count = 0;
  tn__glob(folder, "*", count_file, &count);
  return count;
}

TEST(the_cache_is_cleared_while_in_use_and_nothing_is_left) {
  test_path cache = new_folder("cache");
  test_path temporary = new_folder("temporary");
  test_path path = write_model(new_folder("served").text).files[0];
  tn_load_options options = options_for(path.text);
  options.cache_folder = cache.text;
  set_variable("TMP", temporary.text);
  tn_model models[2] = {load_with(&options)};
  assert_ok(tn_model_prepare(models[0], &last_error));
  options.flags = TN_LOAD_ISOLATE;
  models[1] = load_with(&options);
  assert_true(is_prepared(models[0]) && is_prepared(models[1]));
  assert_ok(tn_cache_clear(cache.text, &last_error));
  assert_int_equal(files_in(cache.text), 0);
  for (size_t i = 0; i < COUNT(models); i++) {
    assert_answers(models[i]);
  }
  assert_ok(tn_model_prepare(load_with(&options), &last_error)); /* under the same name */
  assert_ok(tn_cache_clear(cache.text, &last_error));
  assert_ok(tn_model_suspend(models[0], 0, &last_error));
  assert_answers(models[0]);
  for (tn_model model; tn_model_list(&model, 1) > 0;) {
    tn_model_dispose(model, 0);
  }
  await(files_in(temporary.text) == 0);
  set_variable("TMP", scratch_folder());
}

typedef struct {
  tn_file file;
  tn_pin *pin;
  _Atomic bool done;
} pinning;

static void *pin_file(void *context) {
  pinning *it = context;
  tn__pin_set(&it->pin, &it->file);
  it->done = true;
  return NULL;
}

static bool add_size(void *bytes, const char *path) {
  *(uint64_t *)bytes += tn__path_stamp(path).bytes;
  return true;
}

TEST(copying_a_file_holds_up_no_dispose_and_one_copy_is_kept) {
  enum { FLOATS_IN_FILE = 16 << 20 };
  test_path temporary = new_folder("temporary");
  test_path large = path_in(new_folder("served").text, "large");
  write_addends(large.text, FLOATS_IN_FILE);
  set_variable("TMP", temporary.text);
  bool overtook = false;
  for (int tries = 0; !overtook && tries < 20; tries++) {
    pinning first = {0};
    tn_pin *second = NULL;
    tn_thread thread;
    uint64_t copied = 0;
    assert_true(tn__file_open(large.text, &first.file));
    assert_true(tn__thread_start(&thread, pin_file, &first));
    await(first.done || files_in(temporary.text) > 0);
    tn__pin_clear(&second);
    tn__glob(temporary.text, "*", add_size, &copied);
    overtook = copied < first.file.bytes;
    tn__pin_set(&second, &first.file);
    tn__thread_join(thread);
    assert_true(second && second == first.pin);
    assert_int_equal(files_in(temporary.text), 1);
    tn__pin_clear(&first.pin);
    tn__pin_clear(&second);
    tn__file_close(&first.file);
    assert_int_equal(files_in(temporary.text), 0);
  }
  set_variable("TMP", scratch_folder());
  assert_true(overtook);
}

/* That is how a model on a drive in memory is known, and kept off the disk. */
TEST(a_files_disk_is_known) {
  tn_disk disk = {.in_memory = true};
  assert_true(tn__folder_disk(made("batch").text, &disk));
  assert_false(disk.in_memory);
}

/* As .NET opens a file for asynchronous use. It takes every packet at its port for its own. */
TEST(reading_a_range_sends_nothing_to_its_handles_completion_port) {
  tn_range range = range_in("archive", made("batch").text, 4099);
  close_descriptor(range.descriptor);
  HANDLE file = CreateFileA(scratch_path("archive").text, GENERIC_READ, 0, NULL, OPEN_EXISTING,
                            FILE_FLAG_OVERLAPPED, NULL);
  HANDLE port = CreateIoCompletionPort(file, NULL, 0, 0);
  assert_non_null(port);
  range.descriptor = (intptr_t)file;
  tn_load_options options = options_for(NULL);
  options.range = &range;
  tn_model model = load_with(&options);
  assert_ok(try_batch(model, 1));
  tn_model_dispose(model, 0);
  OVERLAPPED *packet = NULL;
  GetQueuedCompletionStatus(port, &(DWORD){0}, &(ULONG_PTR){0}, &packet, 0);
  assert_true(CloseHandle(file) && CloseHandle(port));
  assert_null(packet);
}

static void live_every_way(const char *path, const char *cache) {
  for (uint32_t way = 0; way < 3; way++) {
    tn_load_options options = options_for(path);
    options.threads = 2;
    options.flags = way == 1 ? TN_LOAD_ISOLATE : 0;
    options.cache_folder = way == 2 ? cache : NULL;
    tn_model model = load_with(&options);
    assert_ok(way == 2 ? tn_model_prepare(model, &last_error) : TN_OK);
    assert_answers(model);
    tn_model_dispose(model, 0);
  }
  assert_ok(tn_cache_clear(cache, &last_error));
}

TEST(a_preparer_leaves_the_working_directory_free) {
  wchar_t before[TN_PATH_MAX], folder[TN_PATH_MAX];
  tn_child preparer;
  assert_true(GetCurrentDirectoryW(TN_PATH_MAX, before));
  assert_true(tn__path_for_library(new_folder("working").text, folder));
  assert_true(SetCurrentDirectoryW(folder));
  assert_ok(tn__preparer_start(&preparer, &last_error));
  assert_true(SetCurrentDirectoryW(before));
  sleep_ms(500); /* for it to open its own */
  assert_true(RemoveDirectoryW(folder));
  tn__preparer_leave(&preparer);
}

TEST(no_handle_is_left_open) {
  test_path cache = new_folder("cache");
  test_path path = write_model(new_folder("served").text).files[0];
  live_every_way(path.text, cache.text);
  int handles = open_file_count();
  for (int i = 0; i < rounds(0, 100); i++) {
    live_every_way(path.text, cache.text);
  }
  await(open_file_count() <= handles); /* tenure's own threads end a moment after their work */
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(a_preparer_leaves_the_working_directory_free, SIGNATURES),
      CASE(no_handle_is_left_open, 0),
      CASE(a_model_outlives_its_files, 0),
      CASE(a_prepared_one_does, 0),
      CASE(an_isolated_one_does, 0),
      CASE(a_prepared_and_isolated_one_does, 0),
      CASE(preparing_unasked_leaves_the_models_file_alone, 0),
      CASE(a_reload_takes_the_file_that_replaced_the_old_one, 0),
      CASE(the_cache_is_cleared_while_in_use_and_nothing_is_left, 0),
      CASE(copying_a_file_holds_up_no_dispose_and_one_copy_is_kept, EXTERNAL_DATA),
      CASE(a_files_disk_is_known, 0),
      CASE(reading_a_range_sends_nothing_to_its_handles_completion_port, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
