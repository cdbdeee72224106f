#ifndef TN_TOKEN_H
#define TN_TOKEN_H

#include "base/list.h"
#include "sched/stop.h"

/* Ties one run's stop to a token. */
typedef struct {
  tn_link link;
  tn_token handle;
  struct tn_token_state *token;
  tn_stop *stop;
} tn_watch;

/* One more reference, for tn_token_release. */
tn_status tn__token_retain(tn_token token, tn_error *error);
tn_status tn__token_watch(tn_token token, tn_stop *stop, tn_watch *watch, tn_error *error);
void tn__token_unwatch(tn_watch *watch); /* fine on a zeroed watch */

void tn__tokens_after_fork(void);

#endif
