/* Carries events from whichever thread causes them to the Ruby thread of lib/tenure/events.rb. */
#include "job.h"

static tn_queue queue;
static tn_bell arrived;
static VALUE received;

static void announce(void *unused) {
  (void)unused;
  tn_bell_ring(&arrived);
}

static void receive(void *unused, const tn_event *event) {
  (void)unused;
  rb_ary_push(received, rb_ary_new_from_args(5, INT2FIX(event->kind), ULL2NUM(event->model.id),
                                             tnr_text(event->message), INT2FIX(event->level),
                                             ULL2NUM(event->bytes)));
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
  tnr_check(tn_listener_add_queued(NUM2UINT(kind), queue, receive, NULL, &listener, &error),
            &error);
  return ULL2NUM(listener.id);
}

static VALUE stop_listening(VALUE module, VALUE listener) {
  (void)module;
  tn_listener_remove((tn_listener){NUM2ULL(listener)});
  return Qnil;
}

void tnr_init_events(void) {
  tn_error error;
  tnr_check(tn_queue_create(announce, NULL, &queue, &error), &error);
  received = rb_ary_new();
  rb_gc_register_mark_object(received);
  rb_define_singleton_method(tnr_native, "take_events", take_events, 1);
  rb_define_singleton_method(tnr_native, "listen_to", listen_to, 1);
  rb_define_singleton_method(tnr_native, "stop_listening", stop_listening, 1);
}
