#include "base/queue.h"

#include <string.h>

#include "base/events.h"
#include "base/handles.h"

struct tn_post {
  tn_post *next;
  tn_callback call;
  void *context;
  tn_queue queue;
};

typedef struct {
  tn_post *_Atomic newest;
  _Atomic uint32_t posting; /* threads that detach waits for */
  _Atomic uint32_t events;  /* posted since the last drain that found anything */
  _Atomic bool detached;
  tn_callback wake;
  void *context;
} mailbox;

static void unpin(mailbox *box, tn_queue queue) {
  if (tn__handle_unpin(queue.id)) {
    tn__free(box);
  }
}

tn_status tn_queue_create(tn_callback wake, void *context, tn_queue *queue, tn_error *error) {
  if (!queue) {
    return tn__missing(error, "queue");
  }
  mailbox *box = tn__alloc(1, sizeof *box);
  if (box) {
    box->wake = wake;
    box->context = context;
  }
  if (!tn__handle_new(TN_HANDLE_QUEUE, box, &queue->id)) {
    tn__free(box);
    return tn__no_memory(error);
  }
  return TN_OK;
}

/* Frees the post if its queue is gone. */
static tn_status deliver(tn_post *post) {
  tn_queue queue = post->queue;
  mailbox *box = tn__handle_pin(TN_HANDLE_QUEUE, queue.id);
  bool open = false;
  if (box) {
    box->posting++;
    open = !box->detached;
    if (open) {
      tn_post *newest = box->newest;
      do {
        post->next = newest;
      } while (!atomic_compare_exchange_weak(&box->newest, &newest, post));
      if (!newest && box->wake) {
        tn__callback_enter();
        box->wake(box->context);
        tn__callback_leave();
      }
    }
    box->posting--;
    unpin(box, queue);
  }
  if (!open) {
    tn__free(post);
  }
  return open ? TN_OK : TN_DISPOSED;
}

static tn_post *new_post(tn_queue queue, tn_callback call, void *context) {
  tn_post *post = tn__alloc_dirty(sizeof *post);
  if (post) {
    *post = (tn_post){.call = call, .context = context, .queue = queue};
  }
  return post;
}

tn_status tn_queue_post(tn_queue queue, tn_callback call, void *context) {
  if (!call) {
    return TN_INVALID_ARGUMENT;
  }
  tn_post *post = new_post(queue, call, context);
  return post ? deliver(post) : TN_NO_MEMORY;
}

bool tn__queue_is_open(tn_queue queue) {
  mailbox *box = tn__handle_pin(TN_HANDLE_QUEUE, queue.id);
  bool open = box && !box->detached;
  if (box) {
    unpin(box, queue);
  }
  return open;
}

typedef struct {
  tn_event_call call;
  void *context;
  tn_event event;
  char message[];
} letter;

static void open_letter(void *context) {
  letter *arrived = context;
  arrived->call(arrived->context, &arrived->event);
  tn__free(arrived);
}

void tn__queue_event(tn_queue queue, tn_event_call call, void *context, const tn_event *event) {
  mailbox *box = tn__handle_pin(TN_HANDLE_QUEUE, queue.id);
  if (!box) {
    return;
  }
  size_t bytes = strlen(event->message) + 1;
  letter *copy = box->events < TN_MAX_WAITING_EVENTS ? tn__alloc_dirty(sizeof *copy + bytes) : NULL;
  tn_post *post = copy ? new_post(queue, open_letter, copy) : NULL;
  if (post) {
    *copy = (letter){.call = call, .context = context, .event = *event};
    copy->event.message = memcpy(copy->message, event->message, bytes);
    box->events++; /* before it is posted, so that a drain always follows to clear the count */
  }
  if (!post || deliver(post) != TN_OK) {
    tn__free(copy);
  }
  unpin(box, queue);
}

size_t tn_queue_drain(tn_queue queue) {
  mailbox *box = tn__handle_pin(TN_HANDLE_QUEUE, queue.id);
  if (!box) {
    return 0;
  }
  tn_post *newest = box->newest ? atomic_exchange(&box->newest, NULL) : NULL;
  if (newest) {
    box->events = 0;
  }
  unpin(box, queue);
  tn_post *oldest = NULL;
  while (newest) {
    tn_post *post = newest;
    newest = post->next;
    post->next = oldest;
    oldest = post;
  }
  size_t count = 0;
  for (; oldest; count++) {
    tn_post post = *oldest;
    tn__free(oldest);
    oldest = post.next;
    post.call(post.context);
  }
  return count;
}

void tn_queue_detach(tn_queue queue) {
  mailbox *box = tn__handle_pin(TN_HANDLE_QUEUE, queue.id);
  if (!box) {
    return;
  }
  bool first = !atomic_exchange(&box->detached, true);
  while (box->posting > 0) {
    tn__yield();
  }
  if (first) {
    tn_queue_drain(queue);
    tn__handle_unpin(queue.id);
  }
  unpin(box, queue);
}

void tn__queues_after_fork(void) {
  tn_queue queue;
  uint32_t cursor = 0;
  for (mailbox *box; (box = tn__handle_next(TN_HANDLE_QUEUE, &cursor, &queue.id));) {
    box->posting = 0;
    unpin(box, queue);
  }
}

static void release_here(tn_callback release, void *context) {
  tn__callback_enter();
  release(context);
  tn__callback_leave();
}

tn_status tn__release_prepare(const tn_buffer *buffer, tn_post **release, tn_error *error) {
  *release = NULL;
  if (buffer->owner != TN_OWNER_ADOPTED || !buffer->release) {
    return TN_OK;
  }
  *release = new_post(buffer->queue, buffer->release, buffer->context);
  if (!*release) {
    release_here(buffer->release, buffer->context);
    return tn__no_memory(error);
  }
  return TN_OK;
}

void tn__release_send(tn_post *release) {
  if (release && release->queue.id) {
    deliver(release);
  } else if (release) {
    tn_post post = *release;
    tn__free(release);
    release_here(post.call, post.context);
  }
}

tn_status tn__buffer_check(const tn_buffer *buffer, tn_error *error) {
  if ((unsigned)buffer->owner > TN_OWNER_ADOPTED) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "A buffer's owner must be TN_OWNER_TENURE (a copy), TN_OWNER_BORROWED or "
                    "TN_OWNER_ADOPTED.");
  }
  if ((buffer->owner == TN_OWNER_ADOPTED) != (buffer->release != NULL)) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "A buffer has a release callback if its owner is TN_OWNER_ADOPTED, and only "
                    "then.");
  }
  if (!buffer->data && buffer->bytes > 0 && buffer->owner != TN_OWNER_TENURE) {
    return tn__missing(error, "buffer.data");
  }
  return TN_OK;
}
