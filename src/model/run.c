#include "model/registry.h"
#include "model/tenant.h"

static void time_out(tn_alarm *alarm) {
  tn__stop_request(&TN_CONTAINER(alarm, tn_flight, alarm)->turn.stop, TN_TIMED_OUT);
}

tn_status tn__flight_begin(tn_flight *flight, tn_tenant *tenant, const tn_run *run,
                           tn_error *error) {
  flight->turn = (tn_turn){0};
  flight->watch.token = NULL;
  flight->alarm.ring = NULL;
  tn_status status =
      tn__request_begin(&flight->request, &tenant->info, &tenant->description, run, error);
  if (tenant->phase != TN_OPEN) {
    return tn__model_disposed(error);
  }
  TN_TRY(status);
  if (tenant->held) {
    return tn__is_held(error);
  }
  tn_call *call = &flight->request.call;
  call->stop = &flight->turn.stop;
  call->deadline = run->timeout_ms ? tn__after_ms(run->timeout_ms) : TN_NEVER;
  if (call->deadline != TN_NEVER) {
    flight->alarm = (tn_alarm){.ring = time_out};
    if (!tn__alarm_set(&flight->alarm, call->deadline)) {
      return tn__fail(error, TN_NO_MEMORY, "The system refused a thread for the run's timeout.");
    }
  }
  return run->token.id ? tn__token_watch(run->token, call->stop, &flight->watch, error) : TN_OK;
}

void tn__flight_end(tn_flight *flight) {
  tn__token_unwatch(&flight->watch);
  if (flight->alarm.ring) {
    tn__alarm_clear(&flight->alarm);
  }
  tn__request_end(&flight->request);
}

/* For an engine that does not count: makes room for what this input took before, and afterwards
 * finds out what it took now. */
static tn_status run_watched(tn_tenant *tenant, tn_request *request, bool rebuilds,
                             tn_error *error) {
  tn_usage *usage = &tenant->usage;
  uint64_t held = tn__ledger_held(tenant->ledger);
  uint64_t expected = request->input_bytes >= usage->after_run_input ? usage->after_run : 0;
  /* A first run often unpacks weights, and always takes scratch. One after a trim may do a load's
   * work again, with a load's leftovers. */
  expected = usage->after_run ? expected + (rebuilds ? expected / 4 : 0)
                              : held + tn__budget_guess(held / 4, 2 * held);
  uint64_t reserved = tn__budget_reserve(tenant, expected > held ? expected - held : 0);
  if (request->input_bytes != usage->after_run_input) {
    usage->undisturbed_run = 0;
  }
  tn_gauge gauge = tn__gauge_start();
  tn_status status = tn__instance_run(tenant, &request->call, error);
  tn__return_pages(rebuilds ? tn__gauge_growth(&gauge) : 0);
  tn__gauge_end(&gauge, tenant, TN_SCRATCH, &usage->undisturbed_run);
  tn__budget_unreserve(reserved);
  usage->after_run = tn__ledger_held(tenant->ledger);
  usage->after_run_input = request->input_bytes;
  /* A stateful run has had its effect, so it stands. */
  bool stands = status != TN_OK || tenant->description.stateful;
  tn_status room = tn__ledger_admit(tenant->ledger, 0, stands ? NULL : error);
  if (room != TN_OK) {
    usage->watched_runs = 0; /* so that the check goes on for as long as it fails */
  }
  return stands ? status : room;
}

static tn_status run_inside(tn_flight *flight, tn_tenant *tenant, bool excess, tn_error *error) {
  tn_request *request = &flight->request;
  if (excess) {
    tn__instance_trim(tenant, "excess");
  }
  tn__instance_drop_if_lost(tenant);
  if (!tenant->loaded) {
    TN_TRY(tenant->held ? tn__is_held(error)
                        : tn__instance_resume(tenant, &flight->turn.stop, "run", error));
  }
  if (flight->turn.alone) {
    tn__gate_share(tenant, &flight->turn);
  }
  bool first = !tenant->has_run;
  if (first) {
    tenant->has_run = true;
  }
  bool trimmed = tenant->usage.trimmed;
  bool watched = tn__usage_may_grow(tenant, request->input_bytes) &&
                 tenant->description.basis == TN_BASIS_ESTIMATED;
  tn_status status = watched ? run_watched(tenant, request, trimmed, error)
                             : tn__instance_run(tenant, &request->call, error);
  if (first) {
    tn__engine_was_used(tenant->engine);
  }
  atomic_store_explicit(&tenant->usage.last_used, tn__now(), memory_order_relaxed);
  tn__idle_restart(tenant);
  if (status != TN_OK && tn__stop_reason(&flight->turn.stop)) {
    return tn__stop_error(&flight->turn.stop, error);
  }
  /* Stopping one run may stop them all, before this one has been given its reason. */
  return status != TN_OK && tenant->phase != TN_OPEN ? tn__model_disposed(error) : status;
}

tn_status tn__flight_fly(tn_flight *flight, tn_tenant *tenant, const tn_run *run, tn_error *error) {
  bool excess = flight->turn.alone = tn__usage_has_excess(tenant, flight->request.input_bytes);
  TN_TRY(tn__gate_enter(tenant, &flight->turn, true, error));
  tn_status status = run_inside(flight, tenant, excess, error);
  tn__gate_leave(tenant, &flight->turn);
  if (status == TN_OVER_BUDGET) {
    tn__shed(tenant, false, "budget");
  }
  return status == TN_OK ? tn__request_deliver(&flight->request, run, tenant->ledger, error)
                         : status;
}

tn_status tn_model_run(tn_model model, const tn_run *run, tn_error *error) {
  tn_tenant *tenant = tn__tenant_pin(model);
  if (!tenant) {
    return tn__model_disposed(error);
  }
  tn_run ours;
  tn_status status = tn__read_sized(&ours, sizeof ours, run, "tn_run", error);
  if (status == TN_OK) {
    tn_flight flight;
    status = tn__flight_begin(&flight, tenant, &ours, error);
    status = status == TN_OK ? tn__flight_fly(&flight, tenant, &ours, error) : status;
    tn__flight_end(&flight);
  }
  tn__tenant_unpin(tenant);
  return status;
}
