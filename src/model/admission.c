#include "model/admission.h"

typedef struct {
  tn_ticket ticket;
  const tn_work *work;
  uint64_t file_bytes; /* at the first load */
} application;

static tn_need expect(const tn_ticket *ticket) {
  const application *applied = TN_CONTAINER(ticket, const application, ticket);
  const tn_tenant *tenant = applied->work->tenant;
  return applied->work->runs ? tn__need_to_run(&tenant->needs, applied->work->input_bytes,
                                               !tenant->instance.loaded || tenant->usage.trimmed)
                             : tn__need_to_load(&tenant->needs, applied->file_bytes);
}

static uint64_t size_of_model(const tn_recipe *recipe) {
  tn_file file;
  if (!recipe->options.path || !tn__file_open(recipe->options.path, &file)) {
    return tn__recipe_given_bytes(recipe);
  }
  uint64_t bytes = file.bytes;
  tn__file_close(&file);
  return bytes;
}

static tn_status enter(const tn_work *work, tn_ticket *ticket, tn_error *error) {
  tn_gate *gate = &work->tenant->gate;
  if (tn__room_try(ticket)) {
    return TN_OK;
  }
  if (!tn__room_may_wait()) {
    return tn__room_wait(ticket, error);
  }
  work->tenant->usage.last_used = tn__now(); /* so that it is the last to be shed */
  work->turn->stop.waited = true;
  TN_TRY(tn__gate_step_aside(gate, work->turn, error));
  TN_TRY(tn__room_wait(ticket, error));
  tn_status status = tn__gate_step_in(gate, work->turn, error);
  if (status != TN_OK) {
    tn__room_leave(ticket, status);
  }
  return status;
}

tn_status tn__admit(const tn_work *work, tn_error *error) {
  if (!tn__ledger_budget()) {
    return work->perform(work, error);
  }
  tn_tenant *tenant = work->tenant;
  application applied = {
      .ticket = {.share = &tenant->share, .stop = &work->turn->stop, .expect = expect},
      .work = work,
      .file_bytes = tenant->serial ? 0 : size_of_model(&tenant->recipe)};
  tn_error why; /* `error` is written only on failure */
  tn_status status = TN_OK;
  do {
    TN_TRY(enter(work, &applied.ticket, error));
    status = work->perform(work, &why);
  } while (tn__room_leave(&applied.ticket, status));
  return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", why.message);
}
