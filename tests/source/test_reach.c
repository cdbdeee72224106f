/* What it costs to keep many models' files within reach, and surviving one that is cut short. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake/fake.h"
#include "source/source.h"

static int mapping_count(const char *name) {
  int count = 0;
  char line[2048];
  FILE *maps = fopen("/proc/self/maps", "re");
  while (fgets(line, sizeof line, maps)) {
    count += strstr(line, name) != NULL;
  }
  fclose(maps);
  return count;
}

TEST(ten_thousand_models_hold_no_descriptor_and_few_mappings) {
  enum { MODELS = 10000 };
  static tn_model models[MODELS];
  test_path path = scratch_path("one of many");
  int files = open_file_count();
  for (int i = 0; i < MODELS; i++) {
    write_file(path.text, "plain", 5);
    assert_ok(load_path(path.text, "fake", &models[i]));
    assert_int_equal(unlink(path.text), 0);
  }
  assert_int_equal(open_file_count(), files);
  assert_in_range(mapping_count("one of many"), 1, MODELS / 4);
  for (int i = 0; i < MODELS; i++) {
    assert_ok(tn_model_suspend(models[i], 0, E));
    assert_ok(run_once(models[i]));
    tn_model_dispose(models[i], 0);
  }
  assert_int_equal(open_file_count(), files);
  assert_int_equal(mapping_count("one of many"), 0);
}

TEST(models_of_one_file_share_a_mapping) {
  tn_model models[3];
  write_file(scratch_path("the same").text, "plain", 5);
  for (size_t i = 0; i < TN_COUNT(models); i++) {
    assert_ok(load_path(scratch_path("the same").text, "fake", &models[i]));
  }
  for (size_t i = 0; i < TN_COUNT(models); i++) {
    assert_int_equal(mapping_count("the same"), 1);
    tn_model_dispose(models[i], 0);
  }
}

enum { BYTES = 1 << 18, HOSTS_STATUS = 42 };

static const volatile char *map_by_name(const char *name) {
  static char ones[BYTES];
  tn_file file;
  write_file(scratch_path(name).text, memset(ones, 1, BYTES), BYTES);
  assert_true(tn__file_open(scratch_path(name).text, &file));
  const char *pages = tn__file_map(&file, 0);
  tn__file_close(&file);
  return pages;
}

static void hosts_handler(int signal) { _exit(signal == SIGBUS ? HOSTS_STATUS : 1); }

/* As a crash reporter does, which counts on the fault to come again and end the process. */
static void one_shot_handler(int signal) {
  static int calls;
  if (calls++) {
    _exit(signal);
  }
}

/* In a process of its own, as the first mapping installs the handler for good. */
static void cut_both_and_read(void (*handler)(int)) {
  tn_recipe recipe;
  tn_source source = {.recipe = &recipe};
  tn_bytes ours;
  sigaction(SIGBUS, &(struct sigaction){.sa_handler = handler, .sa_flags = (int)SA_RESETHAND},
            NULL);
  const volatile char *engines = map_by_name("weights");
  const volatile char *strangers = map_by_name("strangers");
  test_path path = scratch_path("weights");
  test_path moved = scratch_path("moved");
  tn_load_options options = {.size = sizeof options, .path = path.text};
  bool good = tn__recipe_init(&recipe, &options, E) == TN_OK &&
              tn__source_map(&source, NULL, &ours, E) == TN_OK &&
              tn__source_settle(&source, E) == TN_OK && rename(path.text, moved.text) == 0 &&
              truncate(moved.text, 0) == 0 &&
              tn__source_check_mapped(&source, TN_BEFORE_RUN, E) == TN_OK &&
              engines[BYTES / 2] == 0 && ((const volatile uint8_t *)ours.data)[BYTES / 2] == 0 &&
              tn__source_check_mapped(&source, TN_AFTER_RUN, E) == TN_MODEL_CHANGED &&
              truncate(scratch_path("strangers").text, 0) == 0;
  write_file(scratch_path("outcome").text, good ? "1" : "0", 1);
  _exit(strangers[BYTES / 2]);
}

TEST(a_file_cut_during_a_run_fails_it_and_other_faults_stay_the_hosts) {
  test_path result = scratch_path("outcome");
  void (*const handlers[])(int) = {SIG_DFL, hosts_handler, one_shot_handler};
  for (size_t i = 0; i < TN_COUNT(handlers); i++) {
    bool handles = handlers[i] == hosts_handler;
    unlink(result.text);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
      cut_both_and_read(handlers[i]);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(handles ? WEXITSTATUS(status) == HOSTS_STATUS : WTERMSIG(status) == SIGBUS);
    char *said = read_file(result.text, &(size_t){0});
    assert_string_equal(said, "1");
    free(said);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(ten_thousand_models_hold_no_descriptor_and_few_mappings),
      fake_test(models_of_one_file_share_a_mapping),
      fake_test(a_file_cut_during_a_run_fails_it_and_other_faults_stay_the_hosts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
