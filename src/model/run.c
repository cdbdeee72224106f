#include "model/run.h"

#include "memory/heap_trim.h"
#include "model/creation.h"
#include "model/shedding.h"

static void time_out(tn_alarm *alarm) {
  tn__stop_request(&TN_CONTAINER(alarm, tn_run_state, alarm)->turn.stop, TN_TIMED_OUT);
}

tn_status tn__run_begin(tn_run_state *state, tn_tenant *tenant, const tn_run *run,
                        tn_error *error) {
  state->turn = (tn_turn){0};
  state->watch.token = NULL;
  state->alarm.ring = NULL;
  state->began = tn__now();
  state->entered = state->ended = 0;
  tn_status status =
      tn__request_begin(&state->request, &tenant->info, &tenant->description, run, error);
  if (!tn__gate_is_open(&tenant->gate)) {
    return tn__model_disposed(error);
  }
  TN_TRY(status);
  if (tenant->identity->held) {
    return tn__is_held(error);
  }
  tn_call *call = &state->request.call;
  call->stop = &state->turn.stop;
  call->deadline = run->timeout_ms ? tn__after_ms(run->timeout_ms) : TN_NEVER;
  if (call->deadline != TN_NEVER) {
    state->alarm = (tn_alarm){.ring = time_out};
    if (!tn__alarm_set(&state->alarm, call->deadline)) {
      return tn__fail(error, TN_NO_MEMORY, "The system refused a thread for the run's timeout.");
    }
  }
  return run->token.id ? tn__token_watch(run->token, call->stop, &state->watch, error) : TN_OK;
}

static void count(const tn_run_state *state, tn_counters *counters, bool failed) {
  uint64_t ended = state->ended ? state->ended : tn__now();
  uint64_t entered = state->entered ? state->entered : ended;
  tn__count(counters, TN_RUNS, 1);
  tn__count(counters, TN_FAILURES, failed);
  tn__count(counters, TN_WAITING_NS, entered - state->began);
  tn__count(counters, TN_RUNNING_NS, ended - entered);
}

void tn__run_end(tn_run_state *state, tn_tenant *tenant, tn_status status) {
  if (!tn__missed_reload(tenant, status)) {
    count(state, &tenant->identity->counters, status != TN_OK);
  }
  tn__token_unwatch(&state->watch);
  if (state->alarm.ring) {
    tn__alarm_clear(&state->alarm);
  }
  tn__request_end(&state->request);
}

/* For an engine that does not count: makes room for what this input took before, and afterwards
 * finds out what it took now. */
static tn_status run_watched(tn_tenant *tenant, tn_request *request, bool rebuilds,
                             tn_error *error) {
  tn_usage *usage = &tenant->usage;
  uint64_t footprint = tn__ledger_footprint(tenant->ledger);
  uint64_t expected = request->input_bytes >= usage->after_run_input ? usage->after_run : 0;
  /* A first run often unpacks weights, and always takes scratch. One after a trim may do a load's
   * work again, with a load's leftovers. */
  expected = usage->after_run ? expected + (rebuilds ? expected / 4 : 0)
                              : footprint + tn__budget_guess(footprint / 4, 2 * footprint);
  uint64_t reserved = tn__budget_reserve(tenant, expected > footprint ? expected - footprint : 0);
  if (request->input_bytes != usage->after_run_input) {
    usage->undisturbed_run = 0;
  }
  tn_gauge gauge = tn__gauge_start();
  tn_status status = tn__instance_run(tenant, &request->call, error);
  tn__return_pages(rebuilds ? tn__gauge_growth(&gauge) : 0);
  tn__usage_charge(tenant, &gauge, TN_SCRATCH, &usage->undisturbed_run);
  tn__budget_unreserve(reserved);
  usage->after_run = tn__ledger_footprint(tenant->ledger);
  usage->after_run_input = request->input_bytes;
  /* A stateful run has had its effect, so it stands. */
  bool stands = status != TN_OK || tenant->description.stateful;
  tn_status room = tn__ledger_admit(tenant->ledger, 0, stands ? NULL : error);
  if (room != TN_OK) {
    usage->watched_runs = 0; /* so that the check goes on for as long as it fails */
  }
  return stands ? status : room;
}

static tn_status run_inside(tn_run_state *state, tn_tenant *tenant, bool excess, tn_error *error) {
  tn_request *request = &state->request;
  if (excess) {
    tn__instance_trim(tenant, "excess");
  }
  tn__instance_drop_if_lost(tenant);
  if (!tenant->instance.loaded) {
    state->turn.stop.waited = true;
    TN_TRY(tenant->identity->held ? tn__is_held(error)
                                  : tn__instance_resume(tenant, &state->turn.stop, "run", error));
  }
  if (state->turn.alone) {
    tn__gate_share(&tenant->gate, &state->turn);
    TN_TRY(tn__stop_error(&state->turn.stop, error)); /* nobody interrupts a turn that is alone */
  }
  bool first = !tenant->instance.has_run;
  if (first) {
    tenant->instance.has_run = true;
  }
  bool trimmed = tenant->usage.trimmed;
  bool watched = tn__usage_may_grow(tenant, request->input_bytes) &&
                 tenant->instance.basis == TN_BASIS_ESTIMATED;
  state->entered = state->turn.stop.waited ? tn__now() : state->began;
  tn_status status = watched ? run_watched(tenant, request, trimmed, error)
                             : tn__instance_run(tenant, &request->call, error);
  state->ended = tn__now();
  atomic_store_explicit(&tenant->usage.last_used, state->ended, memory_order_relaxed);
  tn__idle_restart(tenant);
  if (status != TN_OK && tn__stop_reason(&state->turn.stop)) {
    return tn__stop_error(&state->turn.stop, error);
  }
  /* Stopping one run may stop them all, before this one has been given its reason. */
  return status != TN_OK && !tn__gate_is_open(&tenant->gate) ? tn__model_disposed(error) : status;
}

tn_status tn__run_perform(tn_run_state *state, tn_tenant *tenant, const tn_run *run,
                          tn_error *error) {
  bool excess = state->turn.alone = tn__usage_has_excess(tenant, state->request.input_bytes);
  TN_TRY(tn__gate_enter(&tenant->gate, &state->turn, true, error));
  tn_status status = run_inside(state, tenant, excess, error);
  tn__gate_leave(&tenant->gate, &state->turn);
  if (status == TN_OVER_BUDGET) {
    tn__shed(tenant, false, "budget");
  }
  return status == TN_OK ? tn__request_deliver(&state->request, run, tenant->ledger, error)
                         : status;
}
