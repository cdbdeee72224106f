/* Each model is prepared in a process of its own, so that this one can clean up after a crash. */
#include "cache/draft.h"
#include "engine/prepared.h"
#include "engines/registry.h"
#include "engines/remote/inbox.h"
#include "os/child.h"
#include "os/folder.h"
#include "worker.h"

typedef struct order {
  struct order *next;
  tn_recipe recipe;
  bool asked;
} order;

static void answer(tn_status status, const char *text) {
  tn_writer out = {0};
  tn__wire_begin(&out, TN_SAY_DONE);
  tn__put_number(&out, status);
  tn__put_text(&out, text);
  if (tn__wire_end(&out)) {
    tn__socket_send(tn__child_control, out.data, out.length, TN_NO_SHARED, false);
  }
  tn__free(out.data);
}

static void prepare(void *context) {
  order *next = context;
  const tn_engine *engine = NULL;
  tn_stop stop = {0};
  tn_error error;
  tn_status status = tn__engine_named(next->recipe.options.engine, &engine, &error);
  if (status == TN_OK) {
    status = tn__prepared_make(engine, &next->recipe, next->asked, &stop, &error);
  }
  answer(status, status == TN_OK ? next->recipe.entry : error.message);
}

static void fulfil(order *next) {
  const char *cache = next->recipe.cache;
  intptr_t lock;
  tn_error error;
  if (tn__store_lock(cache, next->asked, &lock, &error) != TN_OK) {
    answer(error.status, error.message);
    return;
  }
  tn_ending ending = tn__child_work_apart(prepare, next, next->asked);
  if (ending.how == TN_END_CRASHED) {
    tn__draft_end_crashed(cache);
    answer(TN_CRASHED, "The engine crashed while it prepared the model.");
  }
  tn__store_drop_draft(cache);
  tn__folder_unlock(lock);
}

/* All of them first, so that a host that is about to exit does not have to wait. */
static order *take_orders(void) {
  tn_inbox inbox = {0};
  order *first = NULL;
  for (order **last = &first;;) {
    uint64_t kind = TN_SAY_QUIT;
    tn_reader request;
    while (!tn__inbox_next(&inbox, &kind, &request) &&
           tn__inbox_fill(&inbox, tn__child_control, true) == TN_OK) {
    }
    order *next = kind == TN_SAY_PREPARE ? tn__alloc(1, sizeof *next) : NULL;
    if (!next) {
      tn__inbox_free(&inbox);
      return first;
    }
    next->asked = tn__get_number(&request, true);
    tn__get_engine_folders(&request, NULL);
    tn_string encoded = tn__get_bytes(&request);
    tn_status status = tn__recipe_adopt(&next->recipe, encoded.data, encoded.length, NULL);
    tn_file *range = &next->recipe.range;
    range->start = tn__get_number(&request, INT64_MAX);
    range->bytes = tn__get_number(&request, INT64_MAX);
    range->native = range->bytes ? tn__inbox_take(&inbox) : TN_NO_SHARED;
    if (status == TN_OK) {
      *last = next;
      last = &next->next;
    } else {
      tn__recipe_free(&next->recipe);
      tn__free(next);
    }
  }
}

void tn__serve_preparing(void) {
  for (order *next = tn__child_detach() ? take_orders() : NULL; next; next = next->next) {
    fulfil(next);
  }
  tn__child_exit(0);
}
