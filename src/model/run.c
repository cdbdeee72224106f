#include "model/run.h"

#include "memory/heap_trim.h"
#include "model/admission.h"
#include "model/creation.h"
#include "model/preparing.h"
#include "model/shedding.h"

/* Two exact readings of the clock cost a tiny model 7% of its time. Its runs fall between a rough
 * clock's ticks at random, so the sum of many comes out the same by that. */
enum { QUICK_NANOSECONDS = 20000, MANY_RUNS = 1000 };

static bool may_time_roughly(const tn_tenant *tenant) {
  return tenant->usage.quick && tenant->identity->counters.counts[TN_RUNS] >= MANY_RUNS;
}

static void time_out(tn_alarm *alarm) {
  tn__stop_request(&TN_CONTAINER(alarm, tn_run_state, alarm)->turn.stop, TN_TIMED_OUT);
}

tn_status tn__run_begin(tn_run_state *state, tn_tenant *tenant, const tn_run *run,
                        tn_error *error) {
  state->turn = (tn_turn){0};
  state->watch.token = NULL;
  state->alarm.ring = NULL;
  state->now = may_time_roughly(tenant) ? tn__now_roughly : tn__now;
  state->began = state->now();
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
  uint64_t ended = state->ended ? state->ended : state->now();
  uint64_t entered = state->entered ? state->entered : ended;
  tn__count(counters, TN_RUNS, 1);
  tn__count(counters, TN_FAILURES, failed);
  tn__count(counters, TN_WAITING_NS, entered - state->began);
  tn__count(counters, TN_RUNNING_NS, ended - entered);
}

void tn__run_end_uncounted(tn_run_state *state) {
  tn__token_unwatch(&state->watch);
  if (state->alarm.ring) {
    tn__alarm_clear(&state->alarm);
  }
  tn__request_end(&state->request);
}

void tn__run_end(tn_run_state *state, tn_tenant *tenant, tn_status status) {
  if (!tn__missed_reload(tenant, status)) {
    count(state, &tenant->identity->counters, status != TN_OK);
  }
  tn__run_end_uncounted(state);
}

/* The bytes of the new outputs, which are no longer the model's even where the engine made them. */
static uint64_t part_with_outputs(const tn_call *call) {
  uint64_t bytes = 0;
  for (const tn_fetch *fetch = call->outputs; fetch < call->outputs + call->output_count; fetch++) {
    if (fetch->result && fetch->result != fetch->into) {
      bytes += fetch->result->bytes;
      if (fetch->result->owner == TN_OWNER_ENGINE) {
        tn__tally_remove(fetch->result->data);
      }
    }
  }
  return bytes;
}

/* Books what the run took, and remembers that for the next. Returns whether the model has grown. */
static bool settle(tn_tenant *tenant, const tn_request *request, bool succeeded, bool built) {
  tn_ledger *ledger = tenant->ledger;
  uint64_t outputs = part_with_outputs(&request->call);
  tn_heap_change heap = tn__account_settle(&tenant->instance.account, ledger);
  if (built) {
    tn__return_pages(heap.passing); /* a first run does some of a load's work */
  } else if (heap.passing > tn__ledger_loose(ledger)) {
    tn__ledger_set_loose(ledger, heap.passing);
  }
  if (succeeded) {
    uint64_t held =
        request->call.needed ? request->call.needed : tn__ledger_now(ledger, TN_SCRATCH) + outputs;
    tn__needs_note_run(&tenant->needs, request->input_bytes, tn__ledger_now(ledger, TN_WEIGHTS),
                       held + heap.passing);
  }
  return heap.grown > 0;
}

static tn_status run_and_settle(tn_tenant *tenant, tn_request *request, tn_error *error) {
  tn_instance *instance = &tenant->instance;
  bool asks_first = instance->basis != TN_BASIS_ESTIMATED;
  /* An engine keeps small blocks from its first run, and if it plans for shapes, from a new size.
   */
  uint64_t last_input = tenant->usage.last_input;
  bool keeps_small = !last_input || (!asks_first && last_input != request->input_bytes + 1);
  bool builds = !last_input && !asks_first;
  tn_tally tally = instance->account.tally;
  tn__excess_note_run(&tenant->excess, request->input_bytes);
  if (keeps_small) {
    tenant->usage.last_input = request->input_bytes + 1;
    tenant->usage.trimmed = false;
    tn__tally_begin_small(tally);
  }
  tn_status status = tn__instance_run(tenant, &request->call, error);
  if (keeps_small) {
    tn__tally_end_small(tally);
  }
  if (!settle(tenant, request, status == TN_OK, builds) && !tenant->usage.too_large) {
    return status;
  }
  /* A stateful run has had its effect, so it stands. */
  bool stands = status != TN_OK || asks_first || tenant->description.stateful;
  tn_status room = tn__ledger_admit(tenant->ledger, 0, stands ? NULL : error);
  tenant->usage.too_large = room != TN_OK;
  return stands ? status : room;
}

static tn_status run_admitted(const tn_work *work, tn_error *error) {
  tn_run_state *state = TN_CONTAINER(work->turn, tn_run_state, turn);
  tn_tenant *tenant = work->tenant;
  if (state->entered) {
    tn__request_restart(&state->request);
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
  if (!tenant->instance.has_run) {
    tenant->instance.has_run = true;
  }
  state->entered = state->turn.stop.waited ? state->now() : state->began;
  tn_status status = run_and_settle(tenant, &state->request, error);
  state->ended = state->now();
  atomic_store_explicit(&tenant->usage.quick, state->ended - state->entered < QUICK_NANOSECONDS,
                        memory_order_relaxed);
  atomic_store_explicit(&tenant->usage.last_used, state->ended, memory_order_relaxed);
  tn__idle_restart(tenant);
  tn__preparing_after_run(tenant);
  if (status != TN_OK && tn__stop_reason(&state->turn.stop)) {
    return tn__stop_error(&state->turn.stop, error);
  }
  /* Stopping one run may stop them all, before this one has been given its reason. */
  return status != TN_OK && !tn__gate_is_open(&tenant->gate) ? tn__model_disposed(error) : status;
}

/* Where each signature keeps its own scratch, that of the others may be all that is in the way. */
static bool may_fit_after_trim(const tn_tenant *tenant, const tn_turn *turn) {
  return turn->alone && tenant->instance.loaded && tenant->instance.has_run &&
         !tenant->usage.trimmed && tenant->instance.engine->trim_rebuilds &&
         tenant->description.signature_count > 1 && !tenant->description.stateful;
}

static tn_status admit_twice(const tn_work *work, tn_error *error) {
  tn_error why; /* `error` is written only on failure */
  tn_status status = tn__admit(work, &why);
  if (status == TN_OVER_BUDGET) {
    tn__instance_trim(work->tenant, "budget");
    return tn__admit(work, error);
  }
  return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", why.message);
}

static tn_status enter(tn_tenant *tenant, tn_turn *turn, bool alone, tn_error *error) {
  turn->inside = false;
  turn->alone = alone;
  turn->detour = TN_IN_LINE;
  TN_TRY(tn__gate_enter(&tenant->gate, turn, true, error));
  if (tn__instance_is_sound(tenant, turn->alone)) {
    return TN_OK;
  }
  tn__gate_leave(&tenant->gate, turn);
  return enter(tenant, turn, true, error);
}

static tn_status run_in_turn(tn_run_state *state, tn_tenant *tenant, tn_error *error) {
  tn_work work = {tenant, &state->turn, run_admitted, .runs = true,
                  .input_bytes = state->request.input_bytes};
  bool excess = tn__excess_is_due(&tenant->excess, tenant->ledger, work.input_bytes);
  TN_TRY(enter(tenant, &state->turn, excess, error));
  if (excess) {
    tn__instance_trim(tenant, "excess");
  }
  tn_status status = may_fit_after_trim(tenant, &state->turn) ? admit_twice(&work, error)
                                                              : tn__admit(&work, error);
  tn__gate_leave(&tenant->gate, &state->turn);
  return status;
}

tn_status tn__run_perform(tn_run_state *state, tn_tenant *tenant, const tn_run *run,
                          tn_error *error) {
  tn_error why; /* `error` is written only on failure */
  tn_status status = run_in_turn(state, tenant, &why);
  /* A mapped file changed under it. If that was its entry, the model's own file still serves. */
  if (status == TN_MODEL_CHANGED && state->entered && !tenant->description.stateful) {
    status = run_in_turn(state, tenant, &why);
  }
  if (status == TN_OVER_BUDGET) {
    tn__shed(tenant, false, "budget");
  }
  return status == TN_OK ? tn__request_deliver(&state->request, run, tenant->ledger, error)
                         : tn__fail(error, status, "%s", why.message);
}
