#include "base/events.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/handles.h"
#include "base/queue.h"

typedef struct {
  uint32_t kinds;
  tn_queue queue; /* zero for calls on the event's own thread */
  tn_event_call call;
  void *context;
  _Atomic uint32_t calls; /* in progress */
  _Atomic bool removed;
} subscription;

static _Thread_local unsigned callback_depth;
static _Thread_local tn_tally interrupted; /* what a user's callback takes is no model's */

void tn__callback_enter(void) {
  if (callback_depth++ == 0) {
    interrupted = tn__tally_enter(0);
  }
}

void tn__callback_leave(void) {
  if (--callback_depth == 0) {
    tn__tally_enter(interrupted);
  }
}

bool tn__in_callback(void) { return callback_depth > 0; }

static void unpin(subscription *entry, uint64_t id) {
  if (tn__handle_unpin(id)) {
    tn__free(entry);
  }
}

static tn_status add(uint32_t kinds, const tn_queue *queue, tn_event_call call, void *context,
                     tn_listener *listener, tn_error *error) {
  if (!listener) {
    return tn__missing(error, "listener");
  }
  listener->id = 0;
  if (!call) {
    return tn__missing(error, "call");
  }
  if (queue && !tn__queue_is_open(*queue)) {
    return tn__fail(error, TN_DISPOSED, "The queue was detached, or never created.");
  }
  subscription *entry = tn__alloc(1, sizeof *entry);
  if (entry) {
    entry->kinds = kinds;
    entry->queue = queue ? *queue : (tn_queue){0};
    entry->call = call;
    entry->context = context;
  }
  if (!tn__handle_new(TN_HANDLE_LISTENER, entry, &listener->id)) {
    tn__free(entry);
    return tn__no_memory(error);
  }
  return TN_OK;
}

tn_status tn_listener_add(uint32_t kinds, tn_event_call call, void *context, tn_listener *listener,
                          tn_error *error) {
  return add(kinds, NULL, call, context, listener, error);
}

tn_status tn_listener_add_queued(uint32_t kinds, tn_queue queue, tn_event_call call, void *context,
                                 tn_listener *listener, tn_error *error) {
  return add(kinds, &queue, call, context, listener, error);
}

void tn_listener_remove(tn_listener listener) {
  subscription *entry = tn__handle_pin(TN_HANDLE_LISTENER, listener.id);
  if (!entry) {
    return;
  }
  if (!atomic_exchange(&entry->removed, true)) {
    tn__handle_unpin(listener.id);
  }
  for (uint32_t calls; !tn__in_callback() && (calls = entry->calls) > 0;) {
    tn__wait(&entry->calls, calls, TN_NEVER);
  }
  unpin(entry, listener.id);
}

void tn__emit(const tn_event *event) {
  uint64_t id = 0;
  uint32_t cursor = 0;
  for (subscription *entry; (entry = tn__handle_next(TN_HANDLE_LISTENER, &cursor, &id));) {
    entry->calls++;
    bool wanted = !entry->removed && (entry->kinds & event->kind);
    if (wanted && entry->queue.id) {
      tn__queue_event(entry->queue, entry->call, entry->context, event);
    } else if (wanted) {
      tn__callback_enter();
      entry->call(entry->context, event);
      tn__callback_leave();
    }
    if (--entry->calls == 0 && entry->removed) {
      tn__wake_all(&entry->calls);
    }
    unpin(entry, id);
  }
}

void tn__log(tn_log_level level, const char *format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  tn__utf8_repair(text);
  tn__emit(&(tn_event){.kind = TN_EVENT_LOG, .message = text, .level = level});
}

void tn__listeners_after_fork(void) {
  uint64_t id = 0;
  uint32_t cursor = 0;
  for (subscription *entry; (entry = tn__handle_next(TN_HANDLE_LISTENER, &cursor, &id));) {
    entry->calls = 0;
    unpin(entry, id);
  }
}
