/* Workers are killed at seeded random moments of load, run and dispose. */
#include <pthread.h>
#include <semaphore.h>

#include "os/os.h"
#include "remote.h"

enum { LARGE_ROWS = 12000 };
typedef enum { LOADING, RUNNING, DISPOSING, PHASES } phase;

static struct {
  sem_t go;
  sem_t done;
  _Atomic phase now;
  pid_t known; /* the worker, once its load has returned */
  uint64_t delay;
  int kills[PHASES];
  bool over;
} killer;

static void *kill_on_cue(void *unused) {
  while (sem_wait(&killer.go) == 0 && !killer.over) {
    nanosleep(&(struct timespec){.tv_nsec = (long)killer.delay}, NULL);
    pid_t worker = killer.known ? killer.known : worker_id();
    phase now = killer.now;
    killer.kills[now] += signal_child(worker, SIGKILL);
    sem_post(&killer.done);
  }
  return unused;
}

/* Small outputs cross on the stage, and large ones in pages of their own. */
static void run_checked(tn_model model, int64_t rows, bool may_die) {
  tn_value y;
  tn_status status = try_one(model, NULL, ramp(SHAPE(rows, 3)), &y);
  if (status != TN_OK && may_die) {
    assert_fails(status, TN_CRASHED, "SIGKILL");
    assert_int_equal(y.id, 0);
    return;
  }
  assert_ok(status);
  assert_batch_answer(y, rows);
}

/* The kill comes within `target`, as far as `lengths`, the shortest seen of each phase, can tell.
 */
static void live(phase target, uint64_t lengths[PHASES], uint64_t *seed) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  tn_model model = {0};
  killer.known = 0;
  for (phase now = LOADING; now < PHASES; now++) {
    killer.now = now;
    if (now == target) {
      killer.delay = next_random(seed) % (lengths[now] ? lengths[now] : TN_MS) % (999 * TN_MS);
      sem_post(&killer.go);
    }
    uint64_t began = tn__now();
    if (now == LOADING && tn_model_load(&options, &model, &last_error) != TN_OK) {
      assert_fails(last_error.status, TN_CRASHED, "SIGKILL");
      assert_int_equal(target, LOADING);
    }
    for (int i = 0; now == RUNNING && model.id && i < 4; i++) {
      run_checked(model, i % 2 ? LARGE_ROWS : 1 + i, target <= RUNNING);
    }
    if (now == DISPOSING) {
      tn_model_dispose(model, 0);
    }
    uint64_t took = tn__now() - began;
    if (now < target || (now == DISPOSING && target == PHASES)) {
      lengths[now] = lengths[now] && lengths[now] < took ? lengths[now] : took;
    }
    if (now == target) {
      sem_wait(&killer.done);
    } else if (now == LOADING) {
      killer.known = worker_id();
    }
  }
}

TEST(the_host_survives_each_is_never_wrong_and_keeps_nothing) {
  static const char *const engines[] = {"litert", "tflite", "onnx"};
  uint64_t lengths[COUNT(engines)][PHASES] = {0};
  uint64_t seed = 9;
  pthread_t thread;
  sem_init(&killer.go, 0, 0);
  sem_init(&killer.done, 0, 0);
  assert_int_equal(pthread_create(&thread, NULL, kill_on_cue, NULL), 0);
  int files = open_file_count();
  long blocks = 0;
  int wanted = getenv("TENURE_LONG") ? 1000 : 100;
  int *kills = killer.kills;
  for (int round = 0; kills[LOADING] + kills[RUNNING] + kills[DISPOSING] < wanted; round++) {
    /* The engine that starts fastest takes most of them. The first lives are only timed. */
    size_t which = round % 16 < 3 ? round % 16 : 0;
    choose_engine(engines[which]);
    live(round < 3 ? PHASES : (phase)(next_random(&seed) % PHASES), lengths[which], &seed);
    blocks = round == 0 ? tn__live_blocks() : blocks;
    assert_int_equal(tn__live_blocks(), blocks);
    assert_int_equal(child_count(), 0);
    assert_int_equal(shared_mapping_count(), 0);
    assert_int_equal(open_file_count(), files);
  }
  killer.over = true;
  sem_post(&killer.go);
  pthread_join(thread, NULL);
  print_message("kills in load %d, run %d, dispose %d\n", kills[0], kills[1], kills[2]);
  assert_true(kills[LOADING] > 0 && kills[RUNNING] > 0 && kills[DISPOSING] > 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      REMOTE(the_host_survives_each_is_never_wrong_and_keeps_nothing)};
  return RUN_CASES(tests, argc, argv);
}
