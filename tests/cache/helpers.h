/* For the tests of the cache, which run on the shared suite's helpers. */
#ifndef TEST_CACHE_HELPERS_H
#define TEST_CACHE_HELPERS_H

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/file.h"
#include "os/folder.h"
#include "os/reopen.h"
#include "suite/suite.h"

extern test_path cache; /* empty at the start of each test */

/* Runs the tests on TFLite, which prepares even a tiny model, or on LiteRT if that is named. */
int run_cache_tests(int argc, char **argv, const struct CMUnitTest *tests, size_t count);
int empty_cache(void **state);
int dispose_all(void **state);
#define cache_test(test) cmocka_unit_test_setup_teardown(test, empty_cache, dispose_all)

/* In `cache`, whatever its size. */
tn_model load_cached(const char *path);
tn_model load_prepared(const char *path);
test_path why_unprepared(tn_model model); /* "" if it is prepared */

size_t entry_count(void); /* refusals aside */
typedef struct {
  size_t count;
  test_path items[16];
} path_list;
path_list in_cache(const char *pattern);
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails the test after a minute. */
#define eventually(condition)                        \
  for (int waited_ = 0; !(condition); sleep_ms(2)) { \
    if (waited_++ > 30000) {                         \
      fail_msg("never happened: %s", #condition);    \
    }                                                \
  }

/* A copy of this process, in which the body exits with _exit. */
pid_t start_child(void);
void assert_exits_well(pid_t child);

#endif
