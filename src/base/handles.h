/* Ids that name a slot and its generation, and count references to its object. Nothing here takes
 * a lock, so it is safe in a signal handler and across a fork. */
#ifndef TN_HANDLES_H
#define TN_HANDLES_H

#include "os/os.h"

typedef enum {
  TN_HANDLE_MODEL = 1,
  TN_HANDLE_VALUE,
  TN_HANDLE_TOKEN,
  TN_HANDLE_QUEUE,
  TN_HANDLE_LISTENER
} tn_handle_kind;

/* Sets `*id` to one with one reference, and only then lets others pin the object. Zero and false
 * if there is no room, or `object` is NULL. */
bool tn__handle_new(tn_handle_kind kind, void *object, uint64_t *id);
/* Checks the id and takes a reference in one step. NULL if it is dead, or was never made. */
void *tn__handle_pin(tn_handle_kind kind, uint64_t id);
void tn__handle_repin(uint64_t id); /* for a caller that has a pin already */
/* True for the last reference: the id is now dead, and the caller frees the object. */
bool tn__handle_unpin(uint64_t id);

/* Users' references are counted apart, and together own one pin, so that one release too many
 * cannot take away a pin that tenure holds. The caller of these two has a pin. */

/* Turns the caller's pin into a user's reference. */
void tn__handle_add_user(uint64_t id);
/* Takes back a user's reference, if there is one. The caller's pin stays. */
void tn__handle_remove_user(uint64_t id);

/* Walks the live objects of a kind, from `*cursor` zero. Each comes pinned, with its id. */
void *tn__handle_next(tn_handle_kind kind, uint32_t *cursor, uint64_t *id);

#endif
