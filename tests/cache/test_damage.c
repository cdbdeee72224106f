/* Whatever happens to the cache, the answers are the same and nothing is left lying about. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cache/digest.h"
#include "cache/draft.h"
#include "cache/helpers.h"
#include "engine/prepared.h"
#include "os/child.h"
#include "support/workload.h"

static void assert_loads(bool as_prepared) {
  tn_model model = load_cached(made("batch").text);
  assert_int_equal(is_prepared(model), as_prepared);
  assert_ok(try_batch(model, 7));
  tn_model_dispose(model, 0);
  dispose_all(NULL);
}

static void overwrite(const char *path, const void *data, size_t bytes) {
  assert_int_equal(chmod(path, 0600), 0);
  write_file(path, data, bytes);
}

TEST(an_entry_that_is_cut_flipped_or_short_of_a_file_is_passed_over_and_made_again) {
  uint64_t seed = 16;
  tn_model_dispose(load_prepared(made("batch").text), 0);
  path_list files = in_cache("*/files/*");
  files.items[files.count++] = in_cache("*/manifest").items[0];
  for (size_t i = 0; i < files.count; i++) {
    const char *path = files.items[i].text;
    size_t bytes = 0;
    char *data = read_file(path, &bytes);
    for (int round = 0; bytes > 0 && round < rounds(6, 300); round++) {
      size_t at = next_random(&seed) % bytes;
      int bit = 1 << next_random(&seed) % 8;
      data[at] = (char)(data[at] ^ bit);
      overwrite(path, data, round % 3 ? bytes : at);
      data[at] = (char)(data[at] ^ bit);
      assert_loads(false);
      overwrite(path, data, bytes);
      assert_loads(true);
    }
    free(data);
    assert_int_equal(unlink(path), 0);
    assert_loads(false);
    tn_model_dispose(load_prepared(made("batch").text), 0);
    assert_int_equal(in_cache("*").count, 1);
  }
}

static void cut_entries(void *context, const tn_event *event) {
  (void)context, (void)event;
  path_list files = in_cache("*/files/*");
  for (size_t i = 0; i < files.count; i++) {
    overwrite(files.items[i].text, "", 0);
  }
}

/* The event comes after the run's own look at the files, and before the engine reads them. */
TEST(an_entry_that_is_cut_during_a_run_changes_no_answer) {
  static const char *const titles[] = {"Face", "OCR recognition"};
  signal(SIGBUS, SIG_DFL); /* in place of the test runner's */
  for (size_t i = 0; i < COUNT(titles); i++) {
    session one;
    tn_listener listener;
    session_prepare(&one, workload_named(titles[i]));
    session_load(&one, 2, 0);
    assert_ok(tn_model_prepare(one.model, &last_error));
    uint64_t answer = session_run(&one);
    assert_ok(tn_model_suspend(one.model, 0, &last_error));
    assert_ok(tn_listener_add(TN_EVENT_RESUMED, cut_entries, NULL, &listener, &last_error));
    assert_int_equal(session_run(&one), answer);
    tn_listener_remove(listener);
    assert_false(is_prepared(one.model));
    session_end(&one);
  }
}

TEST(an_entry_that_is_cut_while_it_is_in_use_is_left) {
  tn_model model = load_prepared(made("batch").text);
  assert_ok(try_batch(model, 1));
  cut_entries(NULL, NULL);
  assert_ok(try_batch(model, 2));
  assert_false(is_prepared(model));
  eventually(try_batch(model, 3) == TN_OK && is_prepared(model));
}

TEST(an_entry_is_for_one_processor_and_under_no_other_name) {
  tn_model_dispose(load_prepared(made("batch").text), 0);
  tn__other_processor = 1;
  assert_loads(false);
  tn__other_processor = 0;
  assert_loads(true);
  test_path batchs = in_cache("*").items[0];
  assert_true(tn__folder_remove(batchs.text));
  tn_model_dispose(load_prepared(made("add").text), 0);
  assert_int_equal(rename(in_cache("*").items[0].text, batchs.text), 0);
  assert_loads(false);
}

TEST(an_entry_that_strangers_could_have_written_is_not_used) {
  tn_model_dispose(load_prepared(made("batch").text), 0);
  assert_int_equal(chmod(in_cache("*").items[0].text, 0777), 0);
  assert_loads(false);
}

/* With the same size and time, as in an image that is built to be reproducible. */
TEST(a_model_that_differs_in_one_bit_never_gets_the_others_entry) {
  test_path path =
      copy_to_scratch(dev_path("models/face_detection_full_range.tflite").text, "tuned");
  tn_load_options options = {.size = sizeof options, .path = path.text, .cache = TN_CACHE_ON};
  shell("touch -d @0 '%s'", path.text);
  assert_ok(tn_model_prepare(load_with(&options), &last_error));
  size_t bytes = 0;
  char *data = read_file(path.text, &bytes);
  data[bytes / 2] ^= 1; /* in a weight, and between the samples */
  write_file(path.text, data, bytes);
  free(data);
  shell("touch -d @0 '%s'", path.text);
  tn_model model = load_with(&options);
  assert_false(is_prepared(model));
  assert_ok(tn_model_prepare(model, &last_error));
  path_list entries = in_cache("*");
  assert_int_equal(entries.count, 2);
  assert_memory_equal(entries.items[0].text, entries.items[1].text, strlen(cache.text) + 17);
}

enum { NOBODY = 65534 };

TEST(a_cache_that_was_copied_into_a_read_only_image_is_used) {
  tn_model_dispose(load_prepared(made("batch").text), 0);
  test_path model = copy_to_scratch(made("batch").text, "in the image");
  test_path other = copy_to_scratch(made("add").text, "not prepared");
  test_path image = scratch_path("image");
  shell("cp -r '%s' '%s' && chmod -R a+rX,a-w '%s' && chmod a+rX '%s' '%s' '%s'", cache.text,
        image.text, image.text, scratch_path("").text, model.text, other.text);
  pid_t child = start_child();
  if (child == 0) {
    setenv("TENURE_CACHE", image.text, 1);
    assert_true(geteuid() != 0 || setuid(NOBODY) == 0);
    tn_model loaded = load_cached(model.text);
    assert_string_equal(why_unprepared(loaded).text, "");
    assert_contains(why_unprepared(load_cached(other.text)).text, "cannot be written");
    _exit(try_batch(loaded, 1));
  }
  assert_exits_well(child);
  shell("chmod -R u+w '%s'", image.text);
}

static size_t private_files(void) {
  path_list lists[] = {in_cache("*"), in_cache("*/*"), in_cache("*/*/*")};
  size_t count = 0;
  for (size_t i = 0; i < COUNT(lists); i++) {
    for (size_t k = 0; k < lists[i].count; k++) {
      count += !tn__folder_is_public(lists[i].items[k].text);
    }
  }
  return count;
}

static void prepare_with_mode(const char *name, mode_t mode) {
  test_path path = copy_to_scratch(made(name).text, name);
  assert_int_equal(chmod(path.text, mode), 0);
  tn_model_dispose(load_prepared(path.text), 0);
}

TEST(a_new_entry_is_public_only_if_the_others_and_its_model_are) {
  shell("mkdir -p '%s' && chmod 755 '%s'", cache.text, cache.text);
  prepare_with_mode("batch", 0644);
  assert_false(tn__folder_is_public(in_cache("*").items[0].text));
  shell("chmod -R a+rX '%s' && chmod a+x '%s'", cache.text, scratch_path("").text);
  prepare_with_mode("add", 0644);
  assert_int_equal(entry_count(), 2);
  assert_int_equal(private_files(), 0);
  prepare_with_mode("positives", 0640);
  assert_true(private_files() >= 4);
}

TEST(a_model_in_a_private_folder_gets_a_private_entry) {
  prepare_with_mode("batch", 0644);
  shell("chmod -R a+rX '%s' && chmod go-x '%s'", cache.text, scratch_path("").text);
  prepare_with_mode("add", 0644);
  assert_true(private_files() >= 4);
}

TEST(a_cache_that_may_not_be_read_is_not_called_empty) {
  tn_model_dispose(load_prepared(made("batch").text), 0);
  assert_int_equal(chmod(cache.text, 0), 0);
  pid_t child = start_child();
  if (child == 0) {
    tn_cache_info *info;
    assert_true(geteuid() != 0 || setuid(NOBODY) == 0);
    assert_fails(tn_cache_list(NULL, &info, &last_error), TN_UNSUPPORTED, "may not read");
    assert_fails(tn_cache_clear(NULL, &last_error), TN_UNSUPPORTED, "may not read");
    _exit(0);
  }
  assert_exits_well(child);
  assert_int_equal(chmod(cache.text, 0700), 0);
}

/* A limit on a file's size fails the writes as a full disk does, and needs no privilege. */
static void fill_disk_under(test_path path) {
  tn_load_options options = {.size = sizeof options, .path = path.text, .cache = TN_CACHE_ON};
  for (rlim_t limit = 100; limit < 200000; limit *= 40) {
    pid_t child = start_child();
    if (child == 0) {
      tn_model model = load_with(&options);
      setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
      _exit(tn_model_prepare(model, NULL) == TN_OK || is_prepared(model) ||
            strstr(why_unprepared(model).text, "background"));
    }
    assert_exits_well(child);
    assert_int_equal(in_cache("tenure-draft").count + in_cache("*/files").count, 0);
  }
  tn_model model = load_with(&options);
  assert_ok(tn_model_prepare(model, &last_error));
  assert_int_equal(in_cache("*").count, 1);
}

TEST(a_disk_that_fills_up_leaves_nothing) {
  fill_disk_under(dev_path("models/ocr_cls.onnx"));
  assert_ok(tn_cache_clear(NULL, &last_error));
  fill_disk_under(dev_path("models/face_detection_short_range.tflite"));
}

/* This process inherits its children's orphans, so the list holds only what the test started. */
static size_t list_children(pid_t parent, pid_t *found, size_t most) {
  char path[64];
  char text[1024] = "";
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
  FILE *file = fopen(path, "re");
  if (file) {
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
  }
  size_t count = 0;
  for (char *at = text; count < most && (found[count] = (pid_t)strtol(at, &at, 10));) {
    count++;
  }
  return count;
}

static void prepare_and_answer(void) {
  tn_model model = load_cached(made("batch").text);
  bool right = try_batch(model, 1) == TN_OK;
  tn_model_prepare(model, NULL);
  _exit(!right || try_batch(model, 2) != TN_OK);
}

static void reap_all(void) {
  for (int status = 0; wait(&status) > 0;) {
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  }
}

TEST(eight_processes_prepare_one_model_and_are_killed_at_any_moment) {
  enum { PROCESSES = 8 };
  uint64_t seed = 1600;
  int drafts_left = 0;
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  assert_loads(false); /* which starts the engine for them all */
  for (int round = 0; round < rounds(5, 300); round++) {
    for (int i = 0; i < PROCESSES; i++) {
      if (start_child() == 0) {
        prepare_and_answer();
      }
    }
    /* Most of the time goes on starting the engine, and the writing is what matters. */
    eventually(in_cache("*").count > 0);
    usleep(round ? next_random(&seed) % 40000 : 0);
    pid_t alive[4 * PROCESSES];
    for (size_t count; (count = list_children(getpid(), alive, COUNT(alive))) > 0;) {
      for (size_t i = 0; round % 2 == 0 && i < count; i++) {
        kill(alive[i], SIGKILL); /* all at once, as when a container stops */
      }
      pid_t victim = alive[next_random(&seed) % count];
      int status = 0;
      kill(victim, SIGKILL);
      assert_int_equal(waitpid(victim, &status, 0), victim);
      assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
      usleep(round % 2 ? next_random(&seed) % 5000 : 0);
    }
    drafts_left += (int)in_cache("tenure-draft").count;
    bool whole = in_cache("*-*/manifest").count > 0;
    assert_loads(whole);
    assert_int_equal(in_cache("*").count, whole); /* any load clears up after the killed */
    assert_ok(tn_cache_clear(NULL, &last_error));
  }
  print_message("%d kills came in the middle of a draft\n", drafts_left);
  for (int i = 0; i < PROCESSES; i++) {
    if (start_child() == 0) {
      prepare_and_answer();
    }
  }
  reap_all();
  assert_int_equal(in_cache("*").count, 1);
  assert_loads(true);
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

TEST(a_host_that_inherits_orphans_is_left_no_zombie) {
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  load_prepared(made("batch").text);
  assert_int_equal(child_count(), 0);
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static volatile sig_atomic_t children_ended;
static void count_child(int signal) { children_ended += signal == SIGCHLD; }

/* A pre-fork server would take it for one of its own workers. */
TEST(the_host_never_hears_that_a_child_has_ended) {
  tn_model model = load_cached(made("batch").text);
  struct sigaction before;
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_child}, &before);
  tn_status status = tn_model_prepare(model, &last_error);
  sigaction(SIGCHLD, &before, NULL);
  assert_ok(status);
  assert_int_equal(children_ended, 0);
}

static void take_all_memory(void *unused) {
  (void)unused;
  _exit(mmap(NULL, tn__memory_available(), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED);
}

TEST(unasked_work_is_refused_memory_before_the_container_runs_out) {
  assert_int_equal(tn__child_work_apart(take_all_memory, NULL, false).code, 1);
}

/* As two machines do that share a folder, whose lock each has for itself. */
TEST(two_makers_at_once_never_mix_their_files) {
  static const char *const names[] = {"batch", "add"};
  static tn_recipe recipes[2];
  static tn_source sources[2];
  static tn_draft drafts[2];
  for (size_t i = 0; i < 2; i++) {
    test_path path = made(names[i]);
    tn_load_options options = {.size = sizeof options, .path = path.text};
    assert_ok(tn__recipe_init(&recipes[i], &options, &last_error));
    assert_ok(tn__store_choose(&recipes[i], &last_error));
    sources[i].recipe = &recipes[i];
    drafts[i].source = &sources[i];
    assert_ok(tn__draft_begin(&drafts[i], &last_error));
  }
  shell("echo second > '%s/weights'", drafts[1].files);
  assert_int_not_equal(tn__draft_seal(&drafts[0], NULL), TN_OK);
  assert_ok(tn__draft_seal(&drafts[1], &last_error));
  for (size_t i = 0; i < 2; i++) {
    tn__draft_end(&drafts[i], NULL);
    tn__source_close(&sources[i]);
    tn__recipe_free(&recipes[i]);
  }
  assert_int_equal(in_cache("*").count, 0);
}

/* From Python's hashlib.blake2b(bytes(i % 251 for i in range(n)), digest_size=32). */
TEST(the_digest_is_blake2b_however_its_bytes_arrive) {
  static const struct {
    size_t bytes;
    const char *digits;
  } known[] = {{0, "0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8"},
               {3, "3d8c3d594928271f44aad7a04b177154806867bcf918e1549c0bc16f9da2b09b"},
               {128, "c3582f71ebb2be66fa5dd750f80baae97554f3b015663c8be377cfcb2488c1d1"},
               {129, "f7f3c46ba2564ff4c4c162da1f5b605f9f1c4aa6a20652a9f9a337c1a2f5b9c9"},
               {256, "582f782226018ec33076bd8d1c42413530ac7e1126260ffc0f306ba3befc3f24"},
               {1000, "b372d0608f720c8c3dd41e9c8eecb10143b41abe520b616607e754bf79c08331"}};
  static uint8_t data[1000];
  for (size_t i = 0; i < sizeof data; i++) {
    data[i] = (uint8_t)(i % 251);
  }
  for (size_t i = 0; i < COUNT(known); i++) {
    for (size_t split = 0; split <= known[i].bytes; split++) {
      tn_digester digester = {0};
      char digits[65];
      tn__digest_add(&digester, data, split);
      tn__digest_add(&digester, data + split, known[i].bytes - split);
      tn_digest digest = tn__digest_end(&digester);
      tn__digest_digits(&digest, 64, digits);
      assert_string_equal(digits, known[i].digits);
    }
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cache_test(an_entry_that_is_cut_during_a_run_changes_no_answer), /* first, for its signal */
      cache_test(an_entry_that_is_cut_flipped_or_short_of_a_file_is_passed_over_and_made_again),
      cache_test(an_entry_that_is_cut_while_it_is_in_use_is_left),
      cache_test(an_entry_is_for_one_processor_and_under_no_other_name),
      cache_test(an_entry_that_strangers_could_have_written_is_not_used),
      cache_test(a_model_that_differs_in_one_bit_never_gets_the_others_entry),
      cache_test(a_cache_that_was_copied_into_a_read_only_image_is_used),
      cache_test(a_new_entry_is_public_only_if_the_others_and_its_model_are),
      cache_test(a_model_in_a_private_folder_gets_a_private_entry),
      cache_test(a_cache_that_may_not_be_read_is_not_called_empty),
      cache_test(a_disk_that_fills_up_leaves_nothing),
      cache_test(eight_processes_prepare_one_model_and_are_killed_at_any_moment),
      cache_test(a_host_that_inherits_orphans_is_left_no_zombie),
      cache_test(the_host_never_hears_that_a_child_has_ended),
      cache_test(unasked_work_is_refused_memory_before_the_container_runs_out),
      cache_test(two_makers_at_once_never_mix_their_files),
      cache_test(the_digest_is_blake2b_however_its_bytes_arrive),
  };
  return run_cache_tests(argc, argv, tests, COUNT(tests));
}
