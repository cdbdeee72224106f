/* With no worker there is nobody to share with, so a shared tensor is an ordinary one. */

#include "os/shared.h"

tn_shared tn__shared_new(size_t bytes) {
  (void)bytes;
  return TN_NO_SHARED;
}

void tn__shared_close(tn_shared memory) { (void)memory; }

tn_mapping tn__shared_map(tn_shared memory, tn_view view) {
  (void)memory, (void)view;
  return (tn_mapping){0};
}

void tn__shared_make_private(tn_mapping mapping) { (void)mapping; }
