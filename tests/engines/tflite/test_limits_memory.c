/* The system refuses threads or address space: each step works or gives TN_NO_MEMORY, and the model
 * works once the limit is lifted. TENURE_LONG=1 tries every MiB, and more models. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engines/tflite/lite.h"
#include "os/os.h"

enum { WORKED, REFUSED, WRONG };
enum { USER_WITH_NO_PROCESS = 65533 };
typedef enum { LOAD, FIRST_RUN, RESIZE, REBUILD, STEP_COUNT } step;

typedef struct {
  const char *model;
  const char *delegate;
  uint32_t rank;
  int64_t first[4], resized[4]; /* the second is zeros for a model of one shape */
} subject;

static const subject subjects[] = {
    {"strided", "xnnpack", 4, {1, 32, 32, 4}, {1, 1024, 1024, 4}},
    {"strided", "cpu", 4, {1, 32, 32, 4}, {1, 1024, 1024, 4}},
    {"pose_landmark_heavy", "xnnpack", 4, {1, 256, 256, 3}, {0}},
    {"scratch", "xnnpack", 1, {1}, {4096}},
    {"hand_landmark_full", "xnnpack", 4, {1, 224, 224, 3}, {0}},
    {"face_detection_full_range_sparse", "xnnpack", 4, {1, 192, 192, 3}, {0}},
    {"pose_landmark_lite", "cpu", 4, {1, 256, 256, 3}, {0}},
};
enum { QUICK_SUBJECTS = 3 };

typedef struct {
  const char *engine;
  const subject *what;
  step step;
  int resource;
  rlim_t spare;    /* MiB, or threads */
  tn_buffer bytes; /* of the model, whose file another user may not be able to read */
  tn_model model;
  tn_io input;
} trial;

static tn_status take(trial *t, step which) {
  if (which != LOAD) {
    return run_model(t->model, &t->input, 1, NULL, 0);
  }
  tn_load_options options = {.size = sizeof options,
                             .bytes = t->bytes,
                             .engine = t->engine,
                             .threads = tn__core_count() > 1 ? tn__core_count() : 2,
                             .delegates = &(tn_delegate){.name = t->what->delegate},
                             .delegate_count = 1};
  return tn_model_load(&options, &t->model, &last_error);
}

static rlim_t address_space(void) {
  char pages[32] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  assert_non_null(fgets(pages, sizeof pages, file));
  fclose(file);
  return strtoul(pages, NULL, 10) * tn__page_size();
}

static int in_child(trial *t) {
  const subject *what = t->what;
  alarm(60);
  setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a failed child would go on to the next test */
  t->input.value = make_tensor(TN_FLOAT32, what->rank, what->first, NULL);
  if ((t->step > LOAD && take(t, LOAD) != TN_OK) ||
      (t->step == RESIZE && take(t, FIRST_RUN) != TN_OK) ||
      (t->step == REBUILD && tn_model_trim(t->model, NULL) != TN_OK)) {
    return WRONG;
  }
  if (t->step >= RESIZE && what->resized[0]) {
    t->input.value = make_tensor(TN_FLOAT32, what->rank, what->resized, NULL);
  }
  /* The limit on threads does not bind root, and counts all that a user has. */
  if (t->resource == RLIMIT_NPROC && getuid() == 0 && setuid(USER_WITH_NO_PROCESS) != 0) {
    return WRONG;
  }
  struct rlimit usual;
  getrlimit(t->resource, &usual);
  rlim_t limit = t->spare + (rlim_t)thread_count();
  limit = t->resource == RLIMIT_AS ? address_space() + (t->spare << 20) : limit;
  setrlimit(t->resource, &(struct rlimit){limit, usual.rlim_max});
  tn_status status = take(t, t->step);
  setrlimit(t->resource, &usual);
  if (status != TN_OK && (status != TN_NO_MEMORY || take(t, t->step) != TN_OK)) {
    print_message("%s\n", last_error.message);
    return WRONG;
  }
  tn_model_dispose(t->model, 0);
  return status == TN_OK ? WORKED : REFUSED;
}

static int outcome(trial t) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    _exit(in_child(&t));
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  if (WIFEXITED(status) && WEXITSTATUS(status) <= REFUSED) {
    return WEXITSTATUS(status);
  }
  print_message("%s with %s, step %d, %lu to spare: status %#x\n", t.what->model, t.what->delegate,
                (int)t.step, (unsigned long)t.spare, (unsigned)status);
  return WRONG;
}

/* Raises the limit until the step works. Returns how many trials went wrong on the way. */
static int climb(trial t, bool finely, int *refusals) {
  int wrong = 0;
  bool threads = t.resource == RLIMIT_NPROC;
  rlim_t most = threads ? 4 * tn__core_count() + 4 : 4096;
  for (int worked = 0; worked < (finely ? 4 : 1) && t.spare <= most;) {
    int result = outcome(t);
    worked += result == WORKED;
    wrong += result == WRONG;
    *refusals += result == REFUSED;
    t.spare += finely ? 1 + t.spare / 64 : threads ? 1 + t.spare / 4 : 10 + t.spare / 2;
  }
  return wrong;
}

static void sweep(const char *engine, int resource) {
  bool finely = getenv("TENURE_LONG");
  tn_model_dispose(load_on(engine, "batch"), 0); /* so that XNNPACK has said its greeting */
  int wrong = 0;
  int refusals = 0;
  size_t quick = resource == RLIMIT_AS ? QUICK_SUBJECTS : QUICK_SUBJECTS - 1;
  for (size_t i = 0; i < (finely ? TN_COUNT(subjects) : quick); i++) {
    size_t size;
    void *data = read_file(lite_path(subjects[i].model).text, &size);
    for (step each = LOAD; each < STEP_COUNT; each++) {
      trial t = {.engine = engine,
                 .what = &subjects[i],
                 .step = each,
                 .resource = resource,
                 .bytes = {.data = data, .bytes = size}};
      wrong += each != RESIZE || t.what->resized[0] ? climb(t, finely, &refusals) : 0;
    }
    free(data);
  }
  print_message("%d refused, %d wrong\n", refusals, wrong);
  assert_int_equal(wrong, 0);
  assert_true(refusals > 0);
}

static void too_little_address_space_is_an_error(void **engine) { sweep(*engine, RLIMIT_AS); }
static void a_refused_thread_is_an_error(void **engine) { sweep(*engine, RLIMIT_NPROC); }

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(too_little_address_space_is_an_error),
      ON_BOTH(a_refused_thread_is_an_error),
  };
  cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
