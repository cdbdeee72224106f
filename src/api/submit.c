#include "api/submit.h"

#include "api/memory.h"
#include "api/process.h"
#include "base/shutdown.h"
#include "model/actions.h"
#include "model/lifetime.h"
#include "model/run.h"

enum { LOADS_AT_ONCE = 4 }; /* they take much memory while they last */
static tn_lane loads = {.width = LOADS_AT_ONCE};

typedef struct {
  tn_task task;
  tn_completion done;
  void *context;
  tn_model model;
  tn_tenant *tenant; /* pinned, which keeps its lane alive */
  bool in_lane;
  tn_arena arena;
  union {
    struct {
      tn_run run;
      tn_run_state state;
      tn_alarm escape; /* rings when the run is stopped while it waits in its lane */
    };
    tn_recipe recipe;
    struct {
      tn_action action;
      uint32_t flags;
    };
  };
} job;

static job *job_of(tn_task *task) { return TN_CONTAINER(task, job, task); }

static void free_job(tn_task *task) {
  job *ended = job_of(task);
  if (ended->tenant) {
    tn__tenant_unpin(ended->tenant);
  }
  tn__arena_free(&ended->arena);
  tn__free(ended);
}

/* A submitting call's arguments. */
typedef struct {
  tn_model model;
  tn_completion done;
  void *context;
  const tn_run *run;
  tn_action action;
  uint32_t flags;
} submission;

/* The job takes a pin of its own on `tenant`, which may be NULL. */
static tn_status new_job(void (*work)(tn_task *), tn_tenant *tenant, const submission *asked,
                         job **made, tn_error *error) {
  if (!asked->done) {
    return tn__missing(error, "done");
  }
  *made = tn__alloc(1, sizeof **made);
  if (!*made) {
    return tn__no_memory(error);
  }
  (*made)->task = (tn_task){.work = work, .finish = free_job};
  (*made)->done = asked->done;
  (*made)->context = asked->context;
  (*made)->model = asked->model;
  (*made)->tenant = tenant;
  if (tenant) {
    tn__tenant_repin(tenant);
  }
  return TN_OK;
}

static tn_status no_thread(tn_error *error) {
  return tn__fail(error, TN_NO_MEMORY, "The system refused a thread. Make the blocking call.");
}

static tn_status add_to_lane(job *made, tn_error *error) {
  tn_gate *gate = &made->tenant->gate;
  made->in_lane = true;
  return tn__gate_submit(gate, &made->task) ? TN_OK
         : tn__gate_is_open(gate)           ? no_thread(error)
                                            : tn__model_disposed(error);
}

static tn_status free_unless_queued(job *made, tn_status status) {
  if (status != TN_OK) {
    free_job(&made->task);
  }
  return status;
}

static void complete(const job *ended, tn_result result, const tn_error *error) {
  if (ended->in_lane) {
    tn__gate_job_finished(&ended->tenant->gate);
  }
  result.model = ended->model;
  result.message = result.status == TN_OK ? "" : error->message;
  ended->done(ended->context, &result);
}

tn_status tn_result_keep(const tn_result *result, tn_io *ios, tn_error *error) {
  if (!result) {
    return tn__missing(error, "result");
  }
  if (result->status != TN_OK) {
    return tn__fail(error, result->status, "%s", result->message);
  }
  for (size_t i = 0; ios && i < result->input_count; i++) {
    ios[i].copied = result->inputs[i].copied;
  }
  for (size_t i = 0; ios && i < result->output_count; i++) {
    ios[result->input_count + i].value = result->outputs[i].value;
    ios[result->input_count + i].copied = result->outputs[i].copied;
  }
  return TN_OK;
}

/* ---- Runs -------------------------------------------------------------------------------------
 */

static void leave_lane(tn_alarm *alarm) {
  tn__pool_expedite(&TN_CONTAINER(alarm, job, escape)->task);
}

static void hurry(void *alarm) { tn__alarm_hurry(alarm); }

static void stop_watching(job *run) {
  if (run->escape.ring) {
    tn__stop_unhook(&run->state.turn.stop);
    tn__alarm_clear(&run->escape);
  }
}

static void run_job(tn_task *task) {
  job *run = job_of(task);
  tn_error error;
  stop_watching(run);
  tn_status status = tn__run_perform(&run->state, run->tenant, &run->run, &error);
  tn__run_end(&run->state, run->tenant, status);
  complete(run,
           (tn_result){.status = status,
                       .inputs = run->run.inputs,
                       .input_count = run->run.input_count,
                       .outputs = run->run.outputs,
                       .output_count = run->run.output_count},
           &error);
}

static tn_io *copy_ios(tn_arena *arena, const tn_io *ios, size_t count) {
  tn_io *copies = tn__arena_copy(arena, ios, count, sizeof *ios);
  for (size_t i = 0; copies && i < count; i++) {
    copies[i].name = tn__arena_string(arena, ios[i].name);
    copies[i].copied = false;
  }
  return copies;
}

static tn_status enqueue_run(job *run, tn_error *error) {
  tn_run *ours = &run->run;
  TN_TRY(tn__run_begin(&run->state, run->tenant, ours, error));
  run->state.turn.stop.waited = true; /* for a thread */
  ours->inputs = copy_ios(&run->arena, ours->inputs, ours->input_count);
  ours->outputs = copy_ios(&run->arena, ours->outputs, ours->output_count);
  run->state.request.call.settings =
      tn__settings_copy(&run->arena, ours->settings, ours->setting_count);
  if (run->arena.failed) {
    return tn__no_memory(error);
  }
  if (ours->token.id || ours->timeout_ms) {
    run->escape.ring = leave_lane;
    if (!tn__alarm_set(&run->escape, TN_NEVER)) {
      return no_thread(error);
    }
    tn__stop_hook(&run->state.turn.stop, hurry, &run->escape);
  }
  return add_to_lane(run, error);
}

static tn_status submit_run(tn_tenant *tenant, const void *a_submission, tn_error *error) {
  const submission *asked = a_submission;
  job *made = NULL;
  TN_TRY(new_job(run_job, tenant, asked, &made, error));
  tn_status status = tn__read_sized(&made->run, sizeof made->run, asked->run, "tn_run", error);
  if (status == TN_OK && (status = enqueue_run(made, error)) != TN_OK) {
    stop_watching(made);
    tn__run_end(&made->state, tenant, status);
  }
  return free_unless_queued(made, status);
}

tn_status tn_model_submit(tn_model model, const tn_run *run, tn_completion done, void *context,
                          tn_error *error) {
  return tn__tenant_call(model, submit_run, &(submission){model, done, context, .run = run}, error);
}

/* ---- Loads ------------------------------------------------------------------------------------
 */

static void load_job(tn_task *task) {
  job *load = job_of(task);
  tn_error error;
  complete(load, (tn_result){.status = tn__load(&load->recipe, &load->model, &error)}, &error);
}

tn_status tn_model_submit_load(const tn_load_options *options, tn_completion done, void *context,
                               tn_error *error) {
  tn__watch_process();
  tn_recipe recipe;
  job *made = NULL;
  tn_status status = tn__load_prepare(&recipe, options, error);
  status = status == TN_OK ? tn__budget_from_environment(error) : status;
  if (status == TN_OK) {
    submission asked = {.done = done, .context = context};
    status = tn__is_shut_down() ? tn__was_shut_down(error)
                                : new_job(load_job, NULL, &asked, &made, error);
  }
  if (status == TN_OK) {
    made->recipe = recipe;
    if (tn__pool_add(&loads, &made->task)) {
      return TN_OK;
    }
    free_job(&made->task);
    status = no_thread(error);
  }
  tn__recipe_free(&recipe);
  return status;
}

void tn__loads_after_fork(void) { loads = (tn_lane){.width = LOADS_AT_ONCE}; }

/* ---- Actions ----------------------------------------------------------------------------------
 */

static void action_job(tn_task *task) {
  job *asked = job_of(task);
  tn_error error;
  tn_status status = TN_OK;
  if (asked->action != TN_ACTION_DISPOSE) {
    status = tn__action_finish(asked->model, asked->action, asked->flags, &error);
  } else if (asked->tenant) {
    tn__model_finish_closing(asked->tenant, TN_NEVER);
  }
  complete(asked, (tn_result){.status = status}, &error);
}

/* With no tenant for all models at once, and for the dispose of one that has gone. */
static tn_status submit_action(tn_tenant *tenant, const void *a_submission, tn_error *error) {
  const submission *asked = a_submission;
  job *made = NULL;
  TN_TRY(new_job(action_job, tenant, asked, &made, error));
  made->action = asked->action;
  made->flags = asked->flags;
  bool disposes = asked->action == TN_ACTION_DISPOSE;
  tn_status status =
      disposes ? TN_OK : tn__action_begin(asked->model, asked->action, asked->flags, error);
  if (disposes && tenant) {
    tn__model_close(tenant, asked->flags & TN_DISPOSE_CANCEL);
  }
  /* In the model's lane, a reload or a prepare would hold up its runs. */
  bool beside = asked->action == TN_ACTION_RELOAD || asked->action == TN_ACTION_PREPARE;
  if (status == TN_OK && tenant && !disposes && !beside) {
    status = add_to_lane(made, error);
  } else if (status == TN_OK && !tn__pool_add(NULL, &made->task)) {
    status = no_thread(error);
    if (disposes && tenant) {
      tn__model_finish_closing(tenant, 0);
    }
  }
  return free_unless_queued(made, status);
}

tn_status tn_model_submit_action(tn_model model, tn_action action, uint32_t flags,
                                 tn_completion done, void *context, tn_error *error) {
  submission asked = {model, done, context, .action = action, .flags = flags};
  if (model.id == TN_ALL_MODELS_ID) {
    return submit_action(NULL, &asked, error);
  }
  if (action != TN_ACTION_DISPOSE) {
    return tn__tenant_call(model, submit_action, &asked, error);
  }
  tn_tenant *tenant = tn__tenant_pin(model);
  tn_status status = submit_action(tenant, &asked, error);
  if (tenant) {
    tn__tenant_unpin(tenant);
  }
  return status;
}
