#include "sched/token.h"

#include "base/error.h"
#include "base/handles.h"

/* Cancelling must not wait, as it may have interrupted the thread that holds `busy`. So whoever
 * holds that passes the cancellation on as it lets go. */
typedef struct tn_token_state {
  _Atomic bool cancelled;
  _Atomic bool busy;
  tn_list watches;
} token_state;

static bool try_lock(token_state *token) { return !atomic_exchange(&token->busy, true); }

static void lock(token_state *token) {
  while (!try_lock(token)) {
    tn__yield();
  }
}

static void unlock(token_state *token) {
  bool passed_on = false;
  do {
    passed_on = token->cancelled;
    for (tn_link *link = token->watches.first; passed_on && link; link = link->next) {
      tn__stop_request(TN_CONTAINER(link, tn_watch, link)->stop, TN_CANCELLED);
    }
    token->busy = false;
  } while (!passed_on && token->cancelled && try_lock(token));
}

static void unpin(token_state *state, tn_token token) {
  if (tn__handle_unpin(token.id)) {
    tn__free(state);
  }
}

tn_status tn_token_create(tn_token *token, tn_error *error) {
  if (!token) {
    return tn__missing(error, "token");
  }
  token_state *state = tn__alloc(1, sizeof *state);
  if (!tn__handle_new(TN_HANDLE_TOKEN, state, &token->id)) {
    tn__free(state);
    return tn__no_memory(error);
  }
  tn__handle_add_user(token->id);
  return TN_OK;
}

void tn_token_cancel(tn_token token) {
  token_state *state = tn__handle_pin(TN_HANDLE_TOKEN, token.id);
  if (state) {
    state->cancelled = true;
    if (try_lock(state)) {
      unlock(state);
    }
    unpin(state, token);
  }
}

void tn_token_release(tn_token token) {
  token_state *state = tn__handle_pin(TN_HANDLE_TOKEN, token.id);
  if (state) {
    tn__handle_remove_user(token.id);
    unpin(state, token);
  }
}

tn_status tn__token_retain(tn_token token, tn_error *error) {
  if (!tn__handle_pin(TN_HANDLE_TOKEN, token.id)) {
    return tn__fail(error, TN_DISPOSED, "The load's token was released.");
  }
  tn__handle_add_user(token.id);
  return TN_OK;
}

tn_status tn__token_watch(tn_token token, tn_stop *stop, tn_watch *watch, tn_error *error) {
  token_state *state = tn__handle_pin(TN_HANDLE_TOKEN, token.id);
  if (!state) {
    return tn__fail(error, TN_DISPOSED, "The run's token was released.");
  }
  *watch = (tn_watch){.handle = token, .token = state, .stop = stop};
  lock(state);
  tn__list_append(&state->watches, &watch->link);
  unlock(state);
  return TN_OK;
}

void tn__token_unwatch(tn_watch *watch) {
  if (watch->token) {
    lock(watch->token);
    tn__list_remove(&watch->token->watches, &watch->link);
    unlock(watch->token);
    unpin(watch->token, watch->handle);
    watch->token = NULL;
  }
}

void tn__tokens_after_fork(void) {
  tn_token token;
  uint32_t cursor = 0;
  for (token_state *state; (state = tn__handle_next(TN_HANDLE_TOKEN, &cursor, &token.id));) {
    state->busy = false;
    state->watches = (tn_list){0};
    unpin(state, token);
  }
}
