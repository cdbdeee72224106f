/* Values in a message, in either direction. A tensor's shape is in the message, and its data is in
 * one of three places. */
#ifndef TN_REMOTE_VALUES_H
#define TN_REMOTE_VALUES_H

#include "engines/remote/wire.h"

typedef enum {
  TN_IN_MESSAGE,
  TN_ON_STAGE, /* at an aligned offset, and followed by padding */
  TN_IN_PAGES  /* those of the next PAGES message, which are its data and padding alone */
} tn_whereabouts;

typedef struct {
  tn_whereabouts whereabouts;
  size_t offset;
} tn_place;

/* What a tensor of so many bytes takes of the stage. */
static inline size_t tn__staged_bytes(size_t bytes) {
  return (bytes + TN_PADDING + TN_ALIGNMENT - 1) / TN_ALIGNMENT * TN_ALIGNMENT;
}

/* Moves the data of a tensor that is neither empty nor strings, and says where to. */
typedef tn_place (*tn_placer)(void *context, const tn_datum *tensor);
void tn__put_value(tn_writer *out, const tn_datum *value, tn_placer place, void *context);

/* The shared memory that a message's values may be in. */
typedef struct {
  tn_mapping stage;
  bool copies;     /* out of the stage, so that the values outlive the run */
  tn_writer pages; /* a tn_mapping for each PAGES message */
  size_t pages_taken;
} tn_dock;

/* Takes over the mapping. False if it is missing, or there is no memory to note it. */
bool tn__dock_add(tn_dock *dock, tn_mapping pages);
void tn__dock_clear(tn_dock *dock);                       /* unmaps the pages that no value took */
void tn__dock_set_stage(tn_dock *dock, tn_mapping stage); /* unmaps the one before */

/* Gives the caller one reference. */
tn_status tn__get_value(tn_reader *in, tn_dock *dock, tn_datum **value, tn_error *error);

#endif
