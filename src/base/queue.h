/* What the core itself sends through a queue: events, and the release of adopted memory, which is
 * made ready beforehand so that releasing cannot fail. */
#ifndef TN_QUEUE_H
#define TN_QUEUE_H

#include "base/error.h"

typedef struct tn_post tn_post;
typedef void (*tn_event_call)(void *context, const tn_event *event);

bool tn__queue_is_open(tn_queue queue);
/* Posts a copy of the event, unless too many wait, the queue is gone or memory is short. */
void tn__queue_event(tn_queue queue, tn_event_call call, void *context, const tn_event *event);

/* Takes over an adopted buffer's release; any other buffer gives NULL. If it fails, the release
 * has run. */
tn_status tn__release_prepare(const tn_buffer *buffer, tn_post **release, tn_error *error);
/* Calls it, now or through its queue, and frees it. NULL is fine. */
void tn__release_send(tn_post *release);
/* Whether a caller's buffer names an owner that it may name, with the fields that it needs. */
tn_status tn__buffer_check(const tn_buffer *buffer, tn_error *error);

void tn__queues_after_fork(void);

#endif
