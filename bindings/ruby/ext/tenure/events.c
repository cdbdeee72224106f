/* Carries events from whichever thread causes them to the Ruby thread of lib/tenure/events.rb. */
#include "job.h"

/* Past this many, events are dropped, so that a stuck subscriber cannot exhaust memory. */
enum { MOST_WAITING = 10000 };

typedef struct copy {
  tn_event event;
  char message[];
} copy;

static tn_queue queue;
static sem_t arrived;
static atomic_int waiting;
static VALUE received;

static void announce(void *unused) {
  (void)unused;
  sem_post(&arrived);
}

static void receive(void *context) {
  const tn_event *event = context;
  atomic_fetch_sub(&waiting, 1);
  rb_ary_push(received, rb_ary_new_from_args(5, INT2FIX(event->kind), ULL2NUM(event->model.id),
                                             tnr_text(event->message), INT2FIX(event->level),
                                             ULL2NUM(event->bytes)));
  free(context);
}

/* On any thread, without the GVL. */
static void post(void *unused, const tn_event *event) {
  (void)unused;
  size_t size = strlen(event->message) + 1;
  copy *made = atomic_fetch_add(&waiting, 1) < MOST_WAITING ? malloc(sizeof *made + size) : NULL;
  if (made) {
    made->event = *event;
    made->event.message = memcpy(made->message, event->message, size);
  }
  if (!made || tn_queue_post(queue, receive, made) != TN_OK) {
    atomic_fetch_sub(&waiting, 1);
    free(made);
  }
}

static VALUE take_events(VALUE module, VALUE wait) {
  (void)module;
  while (tn_queue_drain(queue) == 0 && RTEST(wait)) {
    tnr_sleep_on(&arrived);
  }
  VALUE taken = rb_ary_dup(received);
  rb_ary_clear(received);
  return taken;
}

static VALUE listen_to(VALUE module, VALUE kind) {
  (void)module;
  tn_listener listener;
  tn_error error;
  tnr_check(tn_listener_add(NUM2UINT(kind), post, NULL, &listener, &error), &error);
  return ULL2NUM(listener.id);
}

static VALUE stop_listening(VALUE module, VALUE listener) {
  (void)module;
  tn_listener_remove((tn_listener){NUM2ULL(listener)});
  return Qnil;
}

void tnr_init_events(void) {
  tn_error error;
  sem_init(&arrived, 0, 0);
  tnr_check(tn_queue_create(announce, NULL, &queue, &error), &error);
  received = rb_ary_new();
  rb_gc_register_mark_object(received);
  rb_define_singleton_method(tnr_native, "take_events", take_events, 1);
  rb_define_singleton_method(tnr_native, "listen_to", listen_to, 1);
  rb_define_singleton_method(tnr_native, "stop_listening", stop_listening, 1);
}
