/* A task that goes to the pool once a time has come. The time can be moved. Its owner guards it
 * with a lock, which only tn__reminder_time does without. */
#ifndef TN_REMINDER_H
#define TN_REMINDER_H

#include "sched/alarm.h"
#include "sched/pool.h"

typedef struct tn_reminder {
  tn_task task; /* its `finish` calls tn__reminder_done */
  /* Optional. Takes the reference that the task will need, or drops it if there is no thread. It
   * is called under the alarms' lock. */
  void (*retain)(struct tn_reminder *reminder, bool retained);
  tn_alarm alarm;
  _Atomic uint64_t time; /* zero if it is clear */
  _Atomic bool rang;
} tn_reminder;

/* TN_NEVER clears it, as does the system's refusal of a thread. This does nothing while the task is
 * under way, so that should end by setting it afresh. */
void tn__reminder_set(tn_reminder *reminder, uint64_t time);
void tn__reminder_done(tn_reminder *reminder);

static inline uint64_t tn__reminder_time(const tn_reminder *reminder) {
  uint64_t time = reminder->time;
  return time ? time : TN_NEVER;
}

#endif
