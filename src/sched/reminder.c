#include "sched/reminder.h"

static void retain(tn_reminder *reminder, bool retained) {
  if (reminder->retain) {
    reminder->retain(reminder, retained);
  }
}

static void ring(tn_alarm *alarm) {
  tn_reminder *reminder = TN_CONTAINER(alarm, tn_reminder, alarm);
  retain(reminder, true);
  reminder->rang = true;
  if (!tn__pool_add(NULL, &reminder->task)) {
    retain(reminder, false);
    tn__reminder_done(reminder);
  }
}

void tn__reminder_set(tn_reminder *reminder, uint64_t time) {
  if (reminder->time) {
    tn__alarm_clear(&reminder->alarm);
  }
  if (reminder->rang) {
    return;
  }
  reminder->alarm.ring = ring;
  reminder->time = time == TN_NEVER ? 0 : time;
  if (reminder->time && !tn__alarm_set(&reminder->alarm, time)) {
    reminder->time = 0;
  }
}

void tn__reminder_done(tn_reminder *reminder) {
  reminder->rang = false;
  reminder->time = 0;
}
