#include "api/fork.h"

#include "api/submit.h"
#include "base/queue.h"
#include "budget/room.h"
#include "engine/startup.h"
#include "memory/page_pool.h"
#include "model/lifetime.h"
#include "sched/token.h"
#include "value/sharing.h"

/* The pool's turn is last, since the runs that the engines wait for need it. */
static void before(void) {
  tn__engines_before_fork();
  tn__page_pool_before_fork();
}

static void in_parent(void) {
  tn__page_pool_after_fork(false);
  tn__engines_after_fork(false);
}

static void in_child(void) {
  tn__heap_after_fork();
  tn__tally_after_fork();
  tn__alarms_after_fork();
  tn__pool_after_fork();
  tn__page_pool_after_fork(true);
  tn__loads_after_fork();
  tn__mapped_files_after_fork();
  tn__room_after_fork();
  tn__queues_after_fork();
  tn__tokens_after_fork();
  tn__sharing_after_fork();
  tn__listeners_after_fork();
  tn__engines_after_fork(true);
  tn__models_after_fork();
}

void tn__watch_forks(void) { tn__on_fork(before, in_parent, in_child); }
