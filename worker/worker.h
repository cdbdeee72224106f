/* tenure-worker holds one isolated model, as any other client of the library would.
 *
 *   main.c   the host's requests, one at a time
 *   run.c    a run, and its values
 *   prepare.c   or else, with another greeting, preparing models for the cache
 *   host.c   sending to the host, and watching it from a second thread */
#ifndef TN_WORKER_H
#define TN_WORKER_H

#include "engines/remote/values.h"

typedef struct {
  tn_model model;
  tn_info *info;
  tn_dock dock;
  tn_writer answer; /* a DONE that says TN_OK, to which a request adds its results */
} tn_service;

tn_status tn__serve_run(tn_service *service, tn_reader *request, tn_error *error);
_Noreturn void tn__serve_preparing(void);

/* From here on the process ends when its host does, and its log goes there. */
bool tn__host_attach(void);
/* Any thread. `descriptor` may be TN_NO_SHARED. */
void tn__host_send(const void *message, size_t bytes, tn_shared descriptor);
/* Names the token that the host's request to stop this run cancels; or none. */
void tn__host_may_cancel(uint64_t run, tn_token token);

#endif
