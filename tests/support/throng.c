#include "support/throng.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "support/process.h"

enum { MOST_KINDS = 16, MOST_THREADS = 16, HOST_STEP = 2 << 20 };

typedef struct {
  const throng *plan;
  int kind_count;
  session kinds[MOST_KINDS];
  uint64_t answers[MOST_KINDS];
  tn_model *models;
  _Atomic int loads_begun, loads_ended;
  _Atomic long runs, refusals, wrong_answers;
  _Atomic bool ending;
} scene;

typedef struct {
  scene *all;
  pthread_t thread;
  unsigned seed;
  long runs;
  double longest_run;
} member;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void nap(void) { nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); }

static void run_one(member *self) {
  scene *all = self->all;
  int which = rand_r(&self->seed) % all->plan->models;
  session one = all->kinds[which % all->kind_count];
  one.model = all->models[which];
  uint64_t digest = 0;
  tn_error error;
  double took = now();
  tn_status status = session_try(&one, &digest, &error);
  took = now() - took;
  must(status == TN_OVER_BUDGET ? TN_OK : status, &error);
  all->refusals += status != TN_OK;
  all->wrong_answers += status == TN_OK && digest != all->answers[which % all->kind_count];
  self->longest_run = took > self->longest_run ? took : self->longest_run;
  self->runs++;
  if (++all->runs == all->plan->runs) {
    all->ending = true;
  }
}

static void *take_part(void *context) {
  member *self = context;
  scene *all = self->all;
  for (int next; (next = all->loads_begun++) < all->plan->models; all->loads_ended++) {
    session one = all->kinds[next % all->kind_count];
    session_load(&one, 1, 0);
    all->models[next] = one.model;
  }
  while (all->loads_ended < all->plan->models) {
    nap();
  }
  while (!all->ending) {
    run_one(self);
  }
  return NULL;
}

/* This is the host's thread too, so it knows what it holds at each look. It maps that itself, as
 * some allocators would keep it once freed. */
static void watch(scene *all, int64_t baseline, throng_result *result) {
  const throng *plan = all->plan;
  char *taken = NULL;
  size_t touched = 0;
  double began = 0;
  for (long looks = 1; !all->ending; looks++, nap()) {
    if (touched < plan->host_bytes) {
      taken = taken ? taken
                    : mmap(NULL, plan->host_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (taken == MAP_FAILED) {
        abort();
      }
      memset(taken + touched, 1, HOST_STEP);
      touched += HOST_STEP;
    } else if (taken) {
      munmap(taken, plan->host_bytes);
      taken = NULL;
      touched = 0;
    }
    double held = (double)(resident_bytes() - baseline) - (double)touched;
    result->peak = held > result->peak ? held : result->peak;
    result->mean += (held - result->mean) / (double)looks;
    began = all->loads_ended < plan->models || began == 0 ? now() : began;
    if (plan->seconds > 0 && now() - began >= plan->seconds) {
      all->ending = true;
    }
  }
  if (taken) {
    munmap(taken, plan->host_bytes);
  }
  result->seconds = began;
}

/* Returns what one of them holds after a run, on average. */
static double try_each_kind(scene *all) {
  double bytes = 0;
  for (int i = 0; all->plan->titles[i]; i++, all->kind_count++) {
    session *kind = &all->kinds[i];
    session_prepare(kind, workload_named(all->plan->titles[i]));
    cycle(tiny_beside(kind->work), 1);
    session_load(kind, 1, 0);
    tn_model_prepare(kind->model, NULL); /* where there is a cache, so that it stays one size */
    tn_model_dispose(kind->model, 0);
    int64_t before = resident_bytes();
    session_load(kind, 1, 0);
    all->answers[i] = session_run(kind);
    bytes += (double)(resident_bytes() - before);
    tn_model_dispose(kind->model, 0);
  }
  return bytes / all->kind_count;
}

throng_result run_throng(const throng *plan) {
  scene all = {.plan = plan, .models = calloc((size_t)plan->models, sizeof(tn_model))};
  member members[MOST_THREADS] = {0};
  if (!all.models || plan->threads > MOST_THREADS) {
    abort();
  }
  throng_result result = {.budget = plan->room * try_each_kind(&all)};
  tn_error error;
  tn_memory inputs = {.size = sizeof inputs};
  must(tn_process_memory(&inputs, &error), &error);
  must(tn_set_budget(plan->room > 0 ? (uint64_t)result.budget + inputs.tensors.now : 0, 0, &error),
       &error);
  int64_t baseline = resident_bytes();
  for (int i = 0; i < plan->threads; i++) {
    members[i] = (member){.all = &all, .seed = (unsigned)i + 1};
    if (pthread_create(&members[i].thread, NULL, take_part, &members[i]) != 0) {
      abort();
    }
  }
  watch(&all, baseline, &result);
  for (int i = 0; i < plan->threads; i++) {
    const member *one = &members[i];
    pthread_join(one->thread, NULL);
    result.fewest_runs = i == 0 || one->runs < result.fewest_runs ? one->runs : result.fewest_runs;
    result.longest_run =
        one->longest_run > result.longest_run ? one->longest_run : result.longest_run;
  }
  result.seconds = now() - result.seconds;
  result.runs = all.runs;
  result.refusals = all.refusals;
  result.wrong_answers = all.wrong_answers;
  must(tn_set_budget(0, 0, &error), &error);
  for (int i = 0; i < plan->models; i++) {
    tn_model_dispose(all.models[i], 0);
  }
  for (int i = 0; i < all.kind_count; i++) {
    session_end(&all.kinds[i]);
  }
  free(all.models);
  return result;
}
