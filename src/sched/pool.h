/* The core's own threads. They start when there is work, and end soon after it. */
#ifndef TN_POOL_H
#define TN_POOL_H

#include "base/list.h"
#include "os/os.h"

/* Tasks that start in order, at most `width` at a time, so that one slow model cannot take every
 * thread. The pool's lock guards it. */
typedef struct {
  uint32_t width;
  uint32_t running;
  tn_list waiting;
  tn_link link;
  bool ready; /* linked among the lanes that want a thread */
} tn_lane;

typedef struct tn_task {
  void (*work)(struct tn_task *task);
  /* After the pool's last look at the task and its lane, so it may free both. */
  void (*finish)(struct tn_task *task);
  tn_link link;
  tn_lane *lane; /* NULL unless it is waiting */
  bool expedited;
} tn_task;

/* A NULL lane is the one for work that waits for no other. False if there is no thread and none
 * could be had. */
bool tn__pool_add(tn_lane *lane, tn_task *task);
/* Lets a task that is waiting, or about to be added, skip its lane. */
void tn__pool_expedite(tn_task *task);
/* Does a lane's waiting tasks on this thread. */
void tn__pool_flush(tn_lane *lane);
/* Whether this thread is doing a task that takes up a place in a lane. */
bool tn__pool_is_in_lane(void);
/* Whether all tasks, the calling one aside, ended before the deadline. */
bool tn__pool_wait_until_idle(uint64_t deadline);

void tn__pool_after_fork(void);

#endif
