#include "os/child.h"
#include "os/socket.h"
#include "worker.h"

static tn_mutex sending = TN_MUTEX_INIT;

static tn_mutex cancelling = TN_MUTEX_INIT;
static uint64_t current_run;
static uint64_t cancelled_run; /* which may not have begun yet, or be long over */
static tn_token current_token;

void tn__host_send(const void *message, size_t bytes, tn_shared descriptor) {
  tn__lock(&sending);
  for (size_t done = 0; done < bytes;) {
    ptrdiff_t sent = tn__socket_send(tn__child_control, (const char *)message + done, bytes - done,
                                     done ? TN_NO_SHARED : descriptor, true);
    if (sent < 0) {
      tn__child_exit(1);
    }
    done += (size_t)sent;
  }
  tn__unlock(&sending);
}

static void cancel_and_unlock(void) {
  tn__assert_locked(&cancelling);
  if (current_run == cancelled_run) {
    tn_token_cancel(current_token);
  }
  tn__unlock(&cancelling);
}

void tn__host_may_cancel(uint64_t run, tn_token token) {
  tn__lock(&cancelling);
  current_run = run;
  current_token = token;
  cancel_and_unlock();
}

static void *watch(void *unused) {
  (void)unused;
  for (ptrdiff_t bytes = 0; bytes >= 0 && tn__child_await_side();) {
    tn__lock(&cancelling);
    bytes = tn__socket_receive(tn__child_side, &cancelled_run, sizeof cancelled_run, NULL, false);
    cancel_and_unlock();
  }
  tn__child_exit(0);
}

static void pass_on(void *context, const tn_event *event) {
  (void)context;
  tn_writer out = {0};
  tn__wire_begin(&out, TN_SAY_LOG);
  tn__put_number(&out, event->level);
  tn__put_text(&out, event->message);
  if (tn__wire_end(&out)) {
    tn__host_send(out.data, out.length, TN_NO_SHARED);
  }
  tn__free(out.data);
}

bool tn__host_attach(void) {
  tn_listener listener;
  return tn__thread_start(NULL, watch, NULL) &&
         tn_listener_add(TN_EVENT_LOG, pass_on, NULL, &listener, NULL) == TN_OK;
}
