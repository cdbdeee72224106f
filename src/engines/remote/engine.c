/* The engine for isolated models: another engine, in a worker process. */
#include "engines/remote/files.h"
#include "engines/remote/worker.h"

static tn_status start(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  (void)symbols, (void)library, (void)error;
  return TN_OK;
}

static tn_status put_load(tn_writer *out, const tn_build *build, tn_error *error) {
  tn_recipe theirs = *build->source->recipe;
  theirs.options = *build->options;
  theirs.options.order = TN_ORDER_GRAPH; /* so that a position means the same on both sides */
  theirs.options.flags &= ~(uint32_t)TN_LOAD_ISOLATE;
  theirs.options.idle_ms = 0;
  theirs.options.threads = build->threads;
  void *encoded = NULL;
  size_t bytes = 0;
  TN_TRY(tn__recipe_pass_on(&theirs, &encoded, &bytes, error));
  tn__wire_begin(out, TN_SAY_LOAD);
  tn__put_engine_folders(out);
  tn__put_bytes(out, encoded, bytes);
  tn__free(encoded);
  return TN_OK;
}

static tn_status load(tn_worker *worker, const tn_build *build, tn_first_file *first,
                      tn_error *error) {
  TN_TRY(tn__worker_launch(&worker->child, TN_WORKER_GREETING, false, error));
  tn__worker_begin(worker, build->stop);
  TN_TRY(tn__files_hand_over(worker, build->source->recipe, first, error));
  TN_TRY(put_load(&worker->out, build, error));
  tn_reader results;
  tn_status status = tn__worker_ask(worker, &results, error);
  if (status == TN_OK) {
    status = tn__get_description(&results, build->description, build->source->recipe, error);
  }
  if (status == TN_OK) {
    status = tn__get_mapped_files(&results, tn__ledger_mapped(build->ledger), error);
  }
  TN_TRY(tn__worker_finish(worker, status, 0, error));
  worker->loaded = true;
  worker->stateful = build->description->stateful;
  return tn__files_keep(build->source->recipe, first, error);
}

static tn_status create(const tn_build *build, void **instance, tn_error *error) {
  tn_worker *worker = tn__alloc(1, sizeof *worker);
  if (!worker) {
    return tn__no_memory(error);
  }
  *instance = worker;
  worker->ledger = build->ledger;
  worker->dock.copies = true;
  build->description->basis = TN_BASIS_MEASURED;
  tn__source_close(build->source); /* the worker has its own */
  tn_first_file first = {0};
  tn_status status = load(worker, build, &first, error);
  if (first.is_open) {
    tn__file_close(&first.file);
  }
  return status;
}

static tn_status run(void *instance, tn_call *call, tn_error *error) {
  return tn__remote_run(instance, call, error);
}

static void destroy(void *instance) {
  tn__worker_dismiss(instance);
  tn__free(instance);
}

static tn_status ask_plainly(tn_worker *worker, tn_say kind, tn_reader *results, tn_error *error) {
  tn__worker_begin(worker, NULL);
  tn__wire_begin(&worker->out, kind);
  return tn__worker_ask(worker, results, error);
}

static void trim(void *instance) {
  tn_worker *worker = instance;
  tn_reader results;
  tn__dock_set_stage(&worker->dock, (tn_mapping){0});
  worker->staged = 0;
  tn__worker_finish(worker, ask_plainly(worker, TN_SAY_TRIM, &results, NULL), 0, NULL);
}

static tn_status end_profiling(void *instance, char **path, tn_error *error) {
  tn_reader results;
  tn_status status = ask_plainly(instance, TN_SAY_END_PROFILING, &results, error);
  if (status == TN_OK) {
    *path = tn__strdup(tn__get_text(&results));
    status = results.malformed ? tn__garbled(error) : *path ? TN_OK : tn__no_memory(error);
  }
  status = tn__worker_finish(instance, status, 0, error);
  if (status != TN_OK) {
    tn__free(*path);
    *path = NULL;
  }
  return status;
}

static bool is_lost(void *instance) { return !tn__child_is_alive(&((tn_worker *)instance)->child); }

const tn_engine tn__engine_remote = {
    .name = "remote",
    .title = "The worker",
    .fork_proof = true,
    .start = start,
    .create = create,
    .run = run,
    .destroy = destroy,
    .trim = trim,
    .end_profiling = end_profiling,
    .is_lost = is_lost,
};
