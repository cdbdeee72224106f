/* The request that one run should end early, from a token, a deadline, dispose or shutdown. */
#ifndef TN_STOP_H
#define TN_STOP_H

#include "os/os.h"
#include "tenure.h"

typedef struct tn_stop {
  _Atomic uint32_t word; /* the reason, and the hook's state */
  tn_callback hook;
  void *context;
  bool waited; /* so that a run which did not, need not read the clock again */
} tn_stop;

/* TN_OK, or the status that the run should end with: TN_CANCELLED, TN_TIMED_OUT, or TN_DISPOSED
 * (at shutdown too), which never comes from a signal handler. Cheap enough to poll. */
tn_status tn__stop_reason(const tn_stop *stop);

/* Until tn__stop_unhook returns, a request calls `hook` once: from another thread, from a signal
 * handler, or at once if it has come already. So the hook only sets a flag or writes to a pipe. */
void tn__stop_hook(tn_stop *stop, tn_callback hook, void *context);
void tn__stop_unhook(tn_stop *stop);

/* The first reason wins. Safe in a signal handler. */
void tn__stop_request(tn_stop *stop, tn_status reason);
/* Sleeps until there is a reason, a tn__stop_let_in (perhaps an earlier one) or the deadline: a
 * run's way to wait for its turn. */
void tn__stop_wait(tn_stop *stop, uint64_t deadline);
void tn__stop_let_in(tn_stop *stop);
/* The reason as an error, or TN_OK. */
tn_status tn__stop_error(const tn_stop *stop, tn_error *error);

#endif
