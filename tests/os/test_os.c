/* Paths, locks, the environment and a container's limits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/groups.h"
#include "os/os.h"
#include "support/support.h"

static void paths_come_apart(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"/a/b.c", "/a", "b.c"}, {"/a", "/", "a"}, {"a/b", "a", "b"}, {"a", "", "a"}};
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    char folder[16];
    snprintf(folder, sizeof folder, "%s", cases[i][0]);
    tn__path_to_folder(folder);
    assert_string_equal(folder, cases[i][1]);
    assert_string_equal(tn__path_name(cases[i][0]), cases[i][2]);
    assert_int_equal(tn__path_is_bare(cases[i][0]), !folder[0]);
  }
  assert_string_equal(tn__path_within("/a", "/a/b/c"), "b/c");
  assert_string_equal(tn__path_within("/", "/a"), "a");
  assert_null(tn__path_within("/a", "/ab/c"));
  assert_true(tn__path_escapes("/a") && tn__path_escapes("..") && tn__path_escapes("a/../../b"));
  assert_false(tn__path_escapes("a..b/..c"));
}

static tn_mutex lock = TN_MUTEX_INIT;
static bool others_think_so = true;

static void *ask(void *unused) {
  others_think_so = tn__holds_lock(&lock) || tn__try_lock(&lock);
  return unused;
}

static void a_lock_knows_which_thread_holds_it(void **state) {
  (void)state;
  tn_thread other;
  tn__lock(&lock);
  assert_true(tn__holds_lock(&lock));
  assert_true(tn__thread_start(&other, ask, NULL));
  tn__thread_join(other);
  assert_false(others_think_so);
  tn__unlock(&lock);
  assert_false(tn__holds_lock(&lock));
}

static void a_reader_of_the_environment_is_never_disturbed(void **state) {
  (void)state;
  enum { MOST = 4096 };
  static char *before[MOST];
  setenv("TENURE_TEST_HOSTS", "first", 1); /* the list is now one that setenv would move */
  char **walked = environ;
  size_t count = 0;
  for (; count < MOST - 1 && walked[count]; count++) {
    before[count] = walked[count];
  }
  tn__env_set("TENURE_TEST_HOSTS", "second");
  tn__env_set("TENURE_TEST", "a");
  tn__env_set("TENURE_TEST", "b");
  assert_memory_equal(walked, before, (count + 1) * sizeof *before);
  assert_string_equal(getenv("TENURE_TEST_HOSTS"), "second");

  setenv("TENURE_TEST_LATER", "c", 1);
  unsetenv("TENURE_TEST_HOSTS");
  tn__env_set("TENURE_TEST_LAST", "d");
  assert_null(getenv("TENURE_TEST_HOSTS"));
  assert_string_equal(getenv("TENURE_TEST"), "b");
  assert_string_equal(getenv("TENURE_TEST_LATER"), "c");
  assert_string_equal(getenv("TENURE_TEST_LAST"), "d");
}

static void put(const char *name, const char *text) {
  test_path path = scratch_path(name);
  for (char *slash = path.text + strlen(path.text) - strlen(name); (slash = strchr(slash, '/'));) {
    *slash = '\0';
    mkdir(path.text, 0700);
    *slash++ = '/';
  }
  write_file(path.text, text, strlen(text));
}

static void a_limit_on_a_group_above_counts(void **state) {
  (void)state;
  const uint64_t machine = 64ULL << 30;
  /* Only the container's own group is mounted, and it has no limit. */
  put("one/proc/self/cgroup", "5:cpu,cpuacct:/ecs/task/box\n4:memory:/ecs/task/box\n");
  put("one/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  assert_int_equal(tn__group_memory_limit(scratch_path("one").text, machine), machine);
  put("one/sys/fs/cgroup/memory/memory.stat",
      "rss 4096\nhierarchical_memory_limit 536870912\nhierarchical_memsw_limit 1073741824\n");
  assert_int_equal(tn__group_memory_limit(scratch_path("one").text, machine), 512 << 20);

  put("two/proc/self/cgroup", "0::/pod/box\n");
  put("two/sys/fs/cgroup/pod/box/memory.max", "max\n");
  put("two/sys/fs/cgroup/pod/memory.max", "268435456\n");
  assert_int_equal(tn__group_memory_limit(scratch_path("two").text, machine), 256 << 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(paths_come_apart), cmocka_unit_test(a_lock_knows_which_thread_holds_it),
      cmocka_unit_test(a_reader_of_the_environment_is_never_disturbed),
      cmocka_unit_test(a_limit_on_a_group_above_counts)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
