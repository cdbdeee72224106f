/* A user's run, checked and put into the engine's terms. */
#ifndef TN_REQUEST_H
#define TN_REQUEST_H

#include "describe/names.h"
#include "engine/engine.h"

enum { TN_USUAL_COUNT = 16 }; /* with no more inputs or outputs, a run allocates nothing */

/* Points into itself, so it does not move. */
typedef struct {
  tn_call call;
  const tn_description *description;
  const tn_ordered_signature *signature;
  uint64_t input_bytes;
  size_t *feed_of; /* for each of the user's inputs, its index in the call */
  void *spill;
  tn_feed feeds[TN_USUAL_COUNT];
  tn_fetch fetches[TN_USUAL_COUNT];
  size_t indices[TN_USUAL_COUNT];
} tn_request;

/* Checks everything, and takes references to the values. Call tn__request_end on failure too. */
tn_status tn__request_begin(tn_request *request, const tn_info *info,
                            const tn_description *description, const tn_run *run, tn_error *error);
/* After the engine succeeded: fills the caller's own outputs, and hands over the new ones. */
tn_status tn__request_deliver(tn_request *request, const tn_run *run, tn_ledger *ledger,
                              tn_error *error);
/* Lets go of the values, which may call their releases. */
/* Drops what a failed run left, so that it can be made again. */
void tn__request_restart(tn_request *request);
void tn__request_end(tn_request *request);

#endif
