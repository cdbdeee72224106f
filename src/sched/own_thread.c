#include "sched/own_thread.h"

#include "os/os.h"

struct tn_own_thread {
  tn_thread thread;
  const char *name;
  _Atomic uint32_t has_call;
  tn_callback call; /* NULL asks the thread to end */
  void *context;
  tn_tally tally; /* the caller's */
};

static void await(tn_own_thread *thread, uint32_t has_call) {
  while (thread->has_call != has_call) {
    tn__wait(&thread->has_call, !has_call, TN_NEVER);
  }
}

static void announce(tn_own_thread *thread, uint32_t has_call) {
  thread->has_call = has_call;
  tn__wake_all(&thread->has_call);
}

static void *serve(void *context) {
  tn_own_thread *thread = context;
  tn__thread_set_name(thread->name);
  tn__heap_note_thread();
  for (await(thread, true); thread->call; await(thread, true)) {
    tn__tally_enter(thread->tally);
    thread->call(thread->context);
    announce(thread, false);
  }
  return NULL;
}

tn_own_thread *tn__own_thread_start(const char *name) {
  tn_own_thread *thread = tn__alloc(1, sizeof *thread);
  if (thread) {
    thread->name = name;
  }
  if (thread && !tn__thread_start(&thread->thread, serve, thread)) {
    tn__free(thread);
    return NULL;
  }
  return thread;
}

void tn__own_thread_call(tn_own_thread *thread, tn_callback call, void *context) {
  if (!thread) {
    tn__heap_note_thread();
    call(context);
    return;
  }
  thread->call = call;
  thread->context = context;
  thread->tally = tn__tally_current();
  announce(thread, true);
  await(thread, false);
}

void tn__own_thread_end(tn_own_thread *thread) {
  if (thread) {
    thread->call = NULL;
    announce(thread, true);
    tn__thread_join(thread->thread);
    tn__free(thread);
  }
}

void tn__call_aside(const char *name, tn_callback call, void *context) {
  tn_own_thread *thread = tn__own_thread_start(name);
  tn__own_thread_call(thread, call, context);
  tn__own_thread_end(thread);
}
