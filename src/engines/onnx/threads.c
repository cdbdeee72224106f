#include "engines/onnx/threads.h"

#include "base/list.h"
#include "engine/callers.h"
#include "os/sleeper.h"

typedef enum { WAIT, WORK, END } order;

typedef struct tn_ort_pool_thread {
  struct tn_ort_pool_thread *next;
  tn_ort_threads *owner;
  tn_thread thread;
  uint64_t process; /* the generation that has the thread, or zero */
  _Atomic uint32_t order;
  tn_callback work;
  void *argument;
  tn_sleeper sleeper;
  atomic_bool awake; /* in the engine, and not known to sleep there */
} tn_ort_pool_thread;

static bool sleep_is_seen;
static tn_callers those_awake;
static uint64_t generation = 1; /* of this process: one more than its parent's */

bool tn__ort_threads_are_watched(const tn_ort_threads *threads) {
  return sleep_is_seen && threads->only_loops;
}

/* One that wakes while a fork is under way waits for it. */
static void note_sleep(tn_sleeper *sleeper, bool asleep) {
  tn_ort_pool_thread *self = TN_CONTAINER(sleeper, tn_ort_pool_thread, sleeper);
  if (asleep) {
    self->awake = false;
    tn__callers_leave(&those_awake);
  } else {
    tn__callers_enter(&those_awake);
    self->awake = true;
  }
}

static void *thread_main(void *context) {
  tn_ort_pool_thread *self = context;
  while (self->order == WAIT) {
    tn__wait(&self->order, WAIT, TN_NEVER);
  }
  if (self->order == END) {
    return NULL;
  }
  tn_ort_scope scope = self->owner->scope;
  bool watched = tn__ort_threads_are_watched(self->owner);
  tn__heap_note_thread();
  tn__ort_enter(scope.region ? &scope : NULL);
  if (watched) {
    tn__sleeper_become(&self->sleeper);
    note_sleep(&self->sleeper, false);
  }
  self->awake = true;
  self->work(self->argument);
  if (watched) {
    tn__sleeper_become(NULL);
    note_sleep(&self->sleeper, true);
  }
  tn__ort_enter(NULL);
  return NULL;
}

static bool start(tn_ort_pool_thread *member) {
  bool started = tn__thread_start(&member->thread, thread_main, member);
  member->process = started ? generation : member->process;
  return started;
}

static bool add_idle(tn_ort_threads *threads) {
  tn_ort_pool_thread *member = tn__alloc(1, sizeof *member);
  if (!member) {
    return false;
  }
  member->next = threads->idle;
  member->owner = threads;
  member->sleeper.tell = note_sleep;
  if (!start(member)) {
    tn__free(member);
    return false;
  }
  threads->idle = member;
  return true;
}

static void give(tn_ort_pool_thread *member, order given) {
  if (member->order == WAIT) {
    member->order = given;
    tn__wake_one(&member->order);
  }
}

static void stop(tn_ort_pool_thread *member) {
  if (member->process == generation) {
    give(member, END);
    tn__thread_join(member->thread);
    member->process = 0;
  }
}

static void end(tn_ort_pool_thread **list, tn_ort_pool_thread *member) {
  while (*list && *list != member) {
    list = &(*list)->next;
  }
  *list = member->next;
  stop(member);
  tn__free(member);
}

static tn_ort_thread assign(void *context, tn_callback work, void *argument) {
  tn_ort_threads *threads = context;
  if (!threads->idle && !add_idle(threads)) { /* a configuration entry can ask for more */
    return NULL;
  }
  tn_ort_pool_thread *member = threads->idle;
  threads->idle = member->next;
  member->next = threads->taken;
  threads->taken = member;
  member->work = work;
  member->argument = argument;
  if (!threads->only_loops) {
    give(member, WORK);
  }
  return (tn_ort_thread)member;
}

/* One that was held back still has to do its work, which then only frees its argument. */
static void join(tn_ort_thread handle) {
  tn_ort_pool_thread *member = (tn_ort_pool_thread *)handle;
  tn__ort_threads_let_in(member->owner);
  end(&member->owner->taken, member);
}

tn_status tn__ort_threads_start(tn_ort_threads *threads, size_t count, OrtSessionOptions *options,
                                tn_error *error) {
  threads->let_in = false;
  for (size_t i = 0; i < count; i++) {
    if (!add_idle(threads)) {
      return tn__fail(error, TN_NO_MEMORY, "The system refused a thread. Ask for fewer threads.");
    }
  }
  ORT_TRY(error, SessionOptionsSetCustomCreateThreadFn, options, assign);
  ORT_TRY(error, SessionOptionsSetCustomThreadCreationOptions, options, threads);
  return ORT_CHECK(error, SessionOptionsSetCustomJoinThreadFn, options, join);
}

void tn__ort_threads_end_unused(tn_ort_threads *threads) {
  while (threads->idle) {
    end(&threads->idle, threads->idle);
  }
}

/* All or none: a pool's threads end only once every one of them is idle. */
void tn__ort_threads_let_in(tn_ort_threads *threads) {
  if (!threads->let_in && !atomic_exchange(&threads->let_in, true)) {
    for (tn_ort_pool_thread *member = threads->taken; member; member = member->next) {
      give(member, WORK);
    }
  }
}

bool tn__ort_threads_forget(tn_ort_threads *threads) {
  for (tn_ort_pool_thread *member = threads->taken; member; member = member->next) {
    if (!threads->only_loops || member->awake) {
      return false;
    }
    tn__sleeper_forget(&member->sleeper);
  }
  return true;
}

bool tn__ort_threads_restart(tn_ort_threads *threads) {
  bool all = true;
  for (tn_ort_pool_thread *member = threads->taken; all && member; member = member->next) {
    all = threads->let_in || start(member);
  }
  for (tn_ort_pool_thread *member = threads->taken; !all && member; member = member->next) {
    stop(member);
  }
  return all;
}

void tn__ort_threads_watch(const tn_symbols *symbols) {
  sleep_is_seen = tn__sleepers_watch(symbols->find(symbols->context, "OrtGetApiBase"));
}

void tn__ort_threads_before_fork(uint64_t deadline) {
  tn__callers_await(&those_awake, NULL, deadline);
}

void tn__ort_threads_after_fork(void) {
  generation++;
  those_awake.inside = 0;
}
