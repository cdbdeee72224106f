/* Deadlines and idle times. Their thread exists only while an alarm is set. */
#ifndef TN_ALARM_H
#define TN_ALARM_H

#include "base/list.h"
#include "os/os.h"

#define TN_LINGER_MS 250 /* how long a thread of ours waits for more work before it ends */

typedef struct tn_alarm {
  /* Called once, under the alarms' lock: it must be quick, and set or clear no alarm. */
  void (*ring)(struct tn_alarm *alarm);
  tn_link link;
  uint64_t when;
  bool set;
  _Atomic bool hurried;
} tn_alarm;

/* `when` may be TN_NEVER, for one that is only ever hurried. False if no thread could be had. */
bool tn__alarm_set(tn_alarm *alarm, uint64_t when);
/* Once this returns, the alarm is not ringing and will not. */
void tn__alarm_clear(tn_alarm *alarm);
/* Makes a set alarm ring at once. Safe in a signal handler. */
void tn__alarm_hurry(tn_alarm *alarm);

/* At once, where otherwise it would linger. */
void tn__alarms_end_thread_if_unused(void);
void tn__alarms_after_fork(void);

#endif
