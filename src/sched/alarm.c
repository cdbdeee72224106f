#include "sched/alarm.h"

static tn_mutex lock = TN_MUTEX_INIT;
static tn_list timed; /* the earliest first */
static tn_list untimed;
static bool thread_runs;
static tn_thread thread;
static uintptr_t dismissals;
static uint64_t sleeps_until;
static _Atomic bool any_hurried;
static _Atomic uint32_t changes;

static tn_alarm *alarm_at(tn_link *link) { return TN_CONTAINER(link, tn_alarm, link); }

static bool none_set(void) { return !timed.first && !untimed.first; }

static void wake_thread(void) {
  changes++;
  tn__wake_all(&changes);
}

static void take_out(tn_alarm *alarm) {
  tn__assert_locked(&lock);
  tn__list_remove(alarm->when == TN_NEVER ? &untimed : &timed, &alarm->link);
  alarm->set = false;
}

static void ring_hurried(tn_list *alarms) {
  tn__assert_locked(&lock);
  for (tn_link *link = alarms->first; link;) {
    tn_alarm *alarm = alarm_at(link);
    link = link->next;
    if (alarm->hurried) {
      take_out(alarm);
      alarm->ring(alarm);
    }
  }
}

static void ring_due(uint64_t now) {
  tn__assert_locked(&lock);
  if (atomic_exchange(&any_hurried, false)) {
    ring_hurried(&timed);
    ring_hurried(&untimed);
  }
  while (timed.first && alarm_at(timed.first)->when <= now) {
    tn_alarm *alarm = alarm_at(timed.first);
    take_out(alarm);
    alarm->ring(alarm);
  }
}

static void *keep_time(void *dismissals_before) {
  tn__lock(&lock);
  for (bool lingered = false; dismissals == (uintptr_t)dismissals_before;) {
    uint32_t seen = changes;
    ring_due(tn__now());
    if (none_set() && lingered) {
      thread_runs = false;
      tn__thread_detach(thread);
      break;
    }
    lingered = none_set();
    uint64_t next = timed.first ? alarm_at(timed.first)->when : TN_NEVER;
    uint64_t until = sleeps_until = lingered ? tn__after_ms(TN_LINGER_MS) : next;
    tn__unlock(&lock);
    tn__wait(&changes, seen, until);
    tn__lock(&lock);
  }
  tn__unlock(&lock);
  return NULL;
}

bool tn__alarm_set(tn_alarm *alarm, uint64_t when) {
  tn__lock(&lock);
  thread_runs = thread_runs || tn__thread_start(&thread, keep_time, (void *)dismissals);
  bool set = alarm->set = thread_runs;
  if (set) {
    tn_list *alarms = when == TN_NEVER ? &untimed : &timed;
    tn_link *previous = alarms->last;
    while (previous && alarm_at(previous)->when > when) {
      previous = previous->previous;
    }
    alarm->when = when;
    tn__list_insert(alarms, previous, &alarm->link);
    if (when < sleeps_until) {
      wake_thread();
    }
  }
  tn__unlock(&lock);
  return set;
}

void tn__alarm_clear(tn_alarm *alarm) {
  tn__lock(&lock);
  if (alarm->set) {
    take_out(alarm);
    /* So that the thread ends soon, without being woken after every run. */
    if (none_set() && sleeps_until > tn__after_ms(TN_LINGER_MS)) {
      wake_thread();
    }
  }
  tn__unlock(&lock);
}

void tn__alarm_hurry(tn_alarm *alarm) {
  alarm->hurried = true;
  any_hurried = true;
  wake_thread();
}

void tn__alarms_end_thread_if_unused(void) {
  tn__lock(&lock);
  tn_thread ending = thread;
  bool ends = thread_runs && none_set();
  if (ends) {
    thread_runs = false;
    dismissals++;
    wake_thread();
  }
  tn__unlock(&lock);
  if (ends) {
    tn__thread_join(ending);
  }
}

void tn__alarms_after_fork(void) {
  tn__mutex_init(&lock);
  timed = untimed = (tn_list){0};
  thread_runs = false;
}
