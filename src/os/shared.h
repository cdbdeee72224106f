/* Memory that two processes can map. It has no name, and goes with its last tn_shared and mapping.
 */
#ifndef TN_SHARED_H
#define TN_SHARED_H

#include "os/common.h"

/* A claim on such memory, which a socket can carry. */
typedef intptr_t tn_shared;
enum { TN_NO_SHARED = -1 };

/* These two give TN_NO_SHARED on refusal. Nobody can change the size afterwards, which some
 * systems round up to whole pages. */
tn_shared tn__shared_new(size_t bytes);
/* A copy of `data` and then zeros, which nobody can change either. */
tn_shared tn__shared_frozen(const void *data, size_t data_bytes, size_t bytes);
void tn__shared_close(tn_shared memory); /* TN_NO_SHARED is fine */

typedef enum {
  TN_VIEW_READ,
  TN_VIEW_WRITE,
  TN_VIEW_UNINHERITED, /* for writing, and absent from a forked child */
  TN_VIEW_PRIVATE      /* of frozen memory; writes stay in this process */
} tn_view;

typedef struct {
  char *data; /* freed by tn__pages_unmap */
  size_t bytes;
} tn_mapping;

/* All of it. Refuses, with `data` NULL, what its other holder could cut short. */
tn_mapping tn__shared_map(tn_shared memory, tn_view view);
/* Puts a private copy at the same address, if there is memory for one. Only in a child that has
 * just been forked, and so has one thread. */
void tn__shared_make_private(tn_mapping mapping);

#endif
