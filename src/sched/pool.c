#include "sched/pool.h"

#include "sched/alarm.h"

/* The express lane has threads of its own: were the others all waiting for room, no timeout would
 * be delivered and nothing trimmed. */
enum { LANE_THREADS = 256, EXPRESS_THREADS = 64, SPIN_NANOSECONDS = 80000, MOST_MISSES = 8 };

static tn_mutex lock = TN_MUTEX_INIT;
static tn_lane express = {.width = EXPRESS_THREADS};
static tn_list ready_lanes;
static uint32_t threads;
static uint32_t running_in_lanes;
static uint32_t free_threads; /* those that will look at the ready lanes before they sleep or end */
static _Atomic uint32_t calls;
static bool spinning;   /* a free thread is watching `calls`, and needs no waking */
static uint32_t misses; /* spins in a row that ended with nothing */
static uint32_t rest;   /* chances to spin that are still to be skipped */
static _Atomic uint32_t unfinished;
static _Thread_local bool on_pool_thread;
static _Thread_local bool in_lane;

static void update_readiness(tn_lane *lane) {
  tn__assert_locked(&lock);
  bool ready = lane->waiting.first && lane->running < lane->width;
  if (ready && !lane->ready) {
    tn__list_insert(&ready_lanes, lane == &express ? NULL : ready_lanes.last, &lane->link);
  } else if (!ready && lane->ready) {
    tn__list_remove(&ready_lanes, &lane->link);
  }
  lane->ready = ready;
}

static void put_in(tn_lane *lane, tn_task *task) {
  tn__assert_locked(&lock);
  task->lane = lane;
  tn__list_append(&lane->waiting, &task->link);
  update_readiness(lane);
}

static void take_out(tn_task *task) {
  tn__assert_locked(&lock);
  tn__list_remove(&task->lane->waiting, &task->link);
  update_readiness(task->lane);
  task->lane = NULL;
}

/* The express lane is first whenever it is ready. */
static bool has_work(void) {
  tn__assert_locked(&lock);
  return express.ready || (ready_lanes.first && running_in_lanes < LANE_THREADS);
}

static void *serve(void *unused);

/* One thread is enough: as it takes a task, it calls the next. */
static void call_thread(void) {
  tn__assert_locked(&lock);
  if (!has_work()) {
    return;
  }
  if (free_threads > 0) {
    calls++;
    if (!spinning) {
      tn__wake_one(&calls);
    }
  } else if (tn__thread_start(NULL, serve, NULL)) {
    threads++;
    free_threads++;
  }
}

static void serve_one(void) {
  tn__assert_locked(&lock);
  tn_lane *lane = TN_CONTAINER(ready_lanes.first, tn_lane, link);
  tn_task *task = TN_CONTAINER(lane->waiting.first, tn_task, link);
  in_lane = lane != &express;
  running_in_lanes += in_lane;
  lane->running++;
  take_out(task);
  free_threads--;
  call_thread();
  tn__unlock(&lock);

  task->work(task);

  tn__lock(&lock);
  running_in_lanes -= in_lane;
  in_lane = false;
  lane->running--;
  update_readiness(lane);
  free_threads++;
  tn__unlock(&lock);
  task->finish(task);
  unfinished--;
  tn__lock(&lock);
}

/* A caller that awaits one short run after another sends the next sooner than a thread can sleep
 * and wake. Where that fails, as on one core, it is tried ever more seldom. */
static void spin(void) {
  tn__assert_locked(&lock);
  if (spinning || has_work()) {
    return;
  }
  if (rest > 0) {
    rest--;
    return;
  }
  uint32_t seen = calls;
  spinning = true;
  tn__unlock(&lock);
  uint64_t until = tn__now() + SPIN_NANOSECONDS;
  bool in_time = true;
  for (bool called = false; !called && in_time; in_time = tn__now() < until) {
    called = calls != seen;
  }
  tn__lock(&lock);
  spinning = false;
  misses = in_time ? 0 : misses + (misses < MOST_MISSES);
  rest = (1U << misses) - 1;
}

static void *serve(void *unused) {
  on_pool_thread = true;
  tn__lock(&lock);
  for (uint64_t until = tn__after_ms(TN_LINGER_MS); has_work() || tn__now() < until;) {
    if (has_work()) {
      serve_one();
      spin();
      until = tn__after_ms(TN_LINGER_MS);
    } else {
      uint32_t seen = calls;
      tn__unlock(&lock);
      tn__wait(&calls, seen, until);
      tn__lock(&lock);
    }
  }
  threads--;
  free_threads--;
  tn__unlock(&lock);
  return unused;
}

bool tn__pool_add(tn_lane *lane, tn_task *task) {
  tn__lock(&lock);
  put_in(lane && !task->expedited ? lane : &express, task);
  call_thread();
  bool served = threads > 0;
  if (served) {
    unfinished++;
  } else {
    take_out(task);
  }
  tn__unlock(&lock);
  return served;
}

void tn__pool_expedite(tn_task *task) {
  tn__lock(&lock);
  task->expedited = true;
  if (task->lane) {
    take_out(task);
    put_in(&express, task);
    call_thread();
  }
  tn__unlock(&lock);
}

void tn__pool_flush(tn_lane *lane) {
  tn__lock(&lock);
  while (lane->waiting.first) {
    tn_task *task = TN_CONTAINER(lane->waiting.first, tn_task, link);
    take_out(task);
    unfinished--;
    tn__unlock(&lock);
    task->work(task);
    task->finish(task);
    tn__lock(&lock);
  }
  tn__unlock(&lock);
}

bool tn__pool_is_in_lane(void) { return in_lane; }

bool tn__pool_wait_until_idle(uint64_t deadline) {
  /* Polled, so that finishing a task need not wake anyone. */
  for (uint32_t left; (left = unfinished) > on_pool_thread;) {
    if (tn__now() >= deadline) {
      return false;
    }
    tn__wait(&unfinished, left, tn__after_ms(1));
  }
  return true;
}

void tn__pool_after_fork(void) {
  tn__mutex_init(&lock);
  express = (tn_lane){.width = express.width};
  ready_lanes = (tn_list){0};
  threads = free_threads = running_in_lanes = 0;
  spinning = false;
  unfinished = 0;
}
