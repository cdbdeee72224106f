#include "engines/remote/worker.h"

#include <stdio.h>
#include <string.h>

#include "os/socket.h"

enum {
  CHECK_MS = 10, /* between looks at its size and at the stop, while it works */
  CAPPED_CHECK_MS = 1,
  GRACE_MS = 200, /* for a run to stop by itself, which saves the worker */
  STATEFUL_GRACE_MS = 2000,
  /* Or a timeout shorter than a load would end each new worker before it could serve. */
  LOADING_GRACE_MS = 30000,
  QUIT_MS = 1000,
  UNSTOPPABLE_MS = 60000,
  LOADING_CAPS = 3 /* an engine may hold the file, what it parsed, and the weights, for a moment */
};

/* ---- Starting -------------------------------------------------------------------------------- */

static bool find_program(char path[TN_PATH_MAX]) {
  static const char name[] = TN_PROGRAM("tenure-worker");
  const char *chosen = tn__env("TENURE_WORKER");
  char folder[TN_PATH_MAX];
  if (chosen) {
    return tn__path_absolute(chosen, path);
  }
  if (!tn__library_path(name, folder)) {
    return false;
  }
  tn__path_to_folder(folder);
#ifdef TN_TESTING
  tn__path_to_folder(folder); /* test programs are one folder down */
#endif
  return tn__path_join(path, folder, name);
}

tn_status tn__worker_launch(tn_child *child, const char *greeting, bool detaches, tn_error *error) {
  char path[TN_PATH_MAX] = "";
  tn_child_outcome outcome =
      find_program(path) ? tn__child_start(child, path, greeting, detaches) : TN_CHILD_NO_PROGRAM;
  if (outcome == TN_CHILD_NO_ROOM) {
    return tn__fail(
        error, TN_NO_MEMORY,
        "The system refused a worker process: %s. Dispose or suspend an isolated model.",
        tn__os_failure());
  }
  if (outcome != TN_CHILD_STARTED) {
    return tn__fail(error, TN_NO_ENGINE,
                    "Cannot start the worker \"%s\": %s. Keep tenure-worker beside tenure's "
                    "library, or set TENURE_WORKER to its path.",
                    path, tn__os_failure());
  }
  return TN_OK;
}

/* ---- Watching -------------------------------------------------------------------------------- */

/* What it prints becomes log events. False if there was nothing. */
static bool hear(tn_worker *worker) {
  char text[4096];
  ptrdiff_t bytes = tn__socket_receive(worker->child.side, text, sizeof text - 1, NULL, false);
  text[bytes > 0 ? bytes : 0] = '\0';
  char *rest = NULL;
  for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
    snprintf(worker->last_words, sizeof worker->last_words, "%s", line);
    tn__log(TN_LOG_INFO, "%s", line);
  }
  return bytes > 0;
}

static tn_status ended_with(tn_worker *worker, tn_status status) {
  tn__child_end(&worker->child);
  return status;
}

static tn_status died(tn_worker *worker, tn_error *error) {
  enum { MOST_READS = 256 };
  for (int i = 0; i < MOST_READS && hear(worker); i++) {
  }
  tn_ending ending = tn__child_end(&worker->child);
  tn__error_set(error, TN_CRASHED, "The model's worker ");
  if (ending.how == TN_END_CRASHED) {
    tn__error_add(error, "crashed with %s", ending.signal);
  } else if (ending.how == TN_END_KILLED) {
    tn__error_add(error, "was killed by %s (%d)", ending.signal, ending.code);
  } else if (ending.how == TN_END_EXITED) {
    tn__error_add(error, "exited with status %d", ending.code);
  } else {
    tn__error_add(error, "died");
  }
  tn__error_add(error, "%s",
                !worker->loaded    ? " while it loaded the model."
                : worker->stateful ? ", and its state is lost. Reset the model to start afresh."
                                   : ". The next run starts a new one.");
  if (worker->last_words[0]) {
    tn__error_add(error, " It last printed: %s", worker->last_words);
  }
  return TN_CRASHED;
}

/* Returns whether it has grown. */
static bool record(tn_worker *worker, uint64_t bytes) {
  uint64_t weights = worker->loaded && worker->loaded_bytes < bytes ? worker->loaded_bytes : bytes;
  uint64_t scratch = bytes - weights + worker->staged;
  bool grew = weights + scratch > worker->weights + worker->scratch;
  tn__ledger_add(worker->ledger, TN_WEIGHTS, (int64_t)(weights - worker->weights));
  tn__ledger_add(worker->ledger, TN_SCRATCH, (int64_t)(scratch - worker->scratch));
  tn__ledger_set_elsewhere(worker->ledger, bytes);
  worker->weights = weights;
  worker->scratch = scratch;
  worker->grew |= grew;
  return grew;
}

static tn_status enforce_cap(tn_worker *worker, tn_error *error) {
  uint64_t cap = tn__ledger_cap(worker->ledger);
  if (cap == 0 ||
      tn__ledger_footprint(worker->ledger) / (worker->loaded ? 1 : LOADING_CAPS) <= cap) {
    return TN_OK;
  }
  tn_status status = tn__ledger_admit(worker->ledger, 0, error);
  tn__error_add(error, " Its worker passed the cap, and was ended.");
  return ended_with(worker, status);
}

/* The budget sheds other models for any growth. It costs no model its state, and the core judges
 * a load once that is over. */
static tn_status enforce_budget(tn_worker *worker, tn_error *error) {
  bool refuses = worker->loaded && !worker->stateful;
  tn_status status = tn__ledger_admit(worker->ledger, 0, refuses ? error : NULL);
  return refuses ? status : TN_OK;
}

static tn_status heed_stop(tn_worker *worker, uint64_t now, tn_error *error) {
  tn_status reason = worker->stop ? tn__stop_reason(worker->stop) : TN_OK;
  bool at_once = reason == TN_DISPOSED || (reason == TN_CANCELLED && !worker->loaded);
  if (at_once || (reason != TN_OK && now >= worker->give_up_at)) {
    return ended_with(worker, tn__stop_error(worker->stop, error));
  }
  if (now >= worker->give_up_at) {
    return ended_with(
        worker, tn__fail(error, TN_TIMED_OUT, "The model's worker did not answer, and was ended."));
  }
  if (reason != TN_OK && worker->give_up_at == TN_NEVER) {
    worker->give_up_at = tn__after_ms(!worker->loaded    ? LOADING_GRACE_MS
                                      : worker->stateful ? STATEFUL_GRACE_MS
                                                         : GRACE_MS);
    tn__socket_send(worker->child.side, &worker->runs, sizeof worker->runs, TN_NO_SHARED, false);
  }
  return TN_OK;
}

static int check_ms(const tn_worker *worker) {
  return tn__ledger_cap(worker->ledger) ? CAPPED_CHECK_MS : CHECK_MS;
}

/* Until the control socket may be ready. On failure the worker has been ended. */
static tn_status await(tn_worker *worker, bool writing, tn_error *error) {
  unsigned ready = tn__child_poll(&worker->child, writing, check_ms(worker));
  if (ready & TN_SIDE_READY) {
    hear(worker);
  }
  uint64_t now = tn__now();
  if (now < worker->next_check) {
    return TN_OK;
  }
  worker->next_check = now + check_ms(worker) * TN_MS;
  if (!(ready & TN_CONTROL_READY) && !tn__child_is_alive(&worker->child)) {
    return died(worker, error);
  }
  TN_TRY(heed_stop(worker, now, error));
  if (!record(worker, tn__child_bytes(&worker->child))) {
    return TN_OK;
  }
  TN_TRY(enforce_cap(worker, error));
  tn_status status = enforce_budget(worker, error);
  return status == TN_OK ? TN_OK : ended_with(worker, status);
}

/* ---- Talking --------------------------------------------------------------------------------- */

void tn__worker_begin(tn_worker *worker, tn_stop *stop) {
  worker->stop = stop;
  worker->next_check = tn__after_ms((uint64_t)check_ms(worker));
  worker->give_up_at = stop ? TN_NEVER : tn__after_ms(UNSTOPPABLE_MS);
  worker->grew = false;
  worker->last_words[0] = '\0';
}

static tn_status send_all(tn_worker *worker, const char *data, size_t bytes, tn_shared descriptor,
                          tn_error *error) {
  while (bytes > 0) {
    ptrdiff_t sent = tn__socket_send(worker->child.control, data, bytes, descriptor, false);
    if (sent < 0) {
      return died(worker, error);
    }
    descriptor = sent > 0 ? TN_NO_SHARED : descriptor;
    data += sent;
    bytes -= (size_t)sent;
    TN_TRY(bytes > 0 ? await(worker, true, error) : TN_OK);
  }
  return TN_OK;
}

tn_status tn__worker_send(tn_worker *worker, tn_say kind, uint64_t number, tn_shared descriptor,
                          tn_error *error) {
  const uint64_t message[] = {kind, sizeof number, number};
  return send_all(worker, (const char *)message, sizeof message, descriptor, error);
}

tn_status tn__worker_hand(tn_worker *worker, const char *name, const tn_file *file,
                          tn_error *error) {
  tn_writer *out = &worker->out;
  tn__wire_begin(out, TN_SAY_FILE);
  tn__put_text(out, name);
  tn__put_number(out, file->start);
  tn__put_number(out, file->bytes);
  return tn__wire_end(out) ? send_all(worker, out->data, out->length, file->native, error)
                           : tn__no_memory(error);
}

static tn_status take_notice(tn_worker *worker, uint64_t kind, tn_reader *body, tn_error *error) {
  if (kind == TN_SAY_PAGES) {
    return tn__dock_add(&worker->dock, tn__inbox_map(&worker->inbox, TN_VIEW_PRIVATE))
               ? TN_OK
               : tn__fail(error, TN_NO_MEMORY,
                          "An output's shared memory could not be mapped, so the model's worker "
                          "was ended. Release tensors, or close files.");
  }
  return tn__take_log(kind, body, error);
}

static tn_status receive_answer(tn_worker *worker, tn_reader *body, tn_error *error) {
  tn__inbox_spin(&worker->inbox, worker->child.control);
  for (;;) {
    for (uint64_t kind = 0; tn__inbox_next(&worker->inbox, &kind, body);) {
      if (kind == TN_SAY_DONE) {
        return TN_OK;
      }
      TN_TRY(take_notice(worker, kind, body, error));
    }
    TN_TRY(await(worker, false, error));
    tn_status status = tn__inbox_fill(&worker->inbox, worker->child.control, false);
    if (status != TN_OK) {
      return status == TN_CRASHED ? died(worker, error) : tn__no_memory(error);
    }
  }
}

tn_status tn__worker_ask(tn_worker *worker, tn_reader *results, tn_error *error) {
  if (!tn__wire_end(&worker->out)) {
    return tn__no_memory(error);
  }
  TN_TRY(send_all(worker, worker->out.data, worker->out.length, -1, error));
  tn__wire_begin(&worker->out, TN_SAY_QUIT); /* which frees a large message */
  tn_status status = receive_answer(worker, results, error);
  return status == TN_OK ? tn__get_status(results, error) : ended_with(worker, status);
}

tn_status tn__worker_finish(tn_worker *worker, tn_status status, uint64_t lent, tn_error *error) {
  tn__dock_clear(&worker->dock);
  tn__inbox_relax(&worker->inbox);
  if (status == TN_CRASHED || !worker->child.id) {
    return ended_with(worker, status);
  }
  /* The system's own high-water mark has what came and went between two looks. */
  uint64_t peak = tn__ledger_cap(worker->ledger) ? tn__child_take_peak(&worker->child) : 0;
  if (worker->loaded && peak > lent) {
    record(worker, peak - lent);
    TN_TRY(enforce_cap(worker, error));
  }
  uint64_t bytes = tn__child_bytes(&worker->child);
  record(worker, bytes);
  if (!worker->loaded) {
    worker->loaded_bytes = bytes;
    return status;
  }
  TN_TRY(enforce_cap(worker, error));
  return status == TN_OK && worker->grew ? enforce_budget(worker, error) : status;
}

void tn__worker_dismiss(tn_worker *worker) {
  const uint64_t quit[] = {TN_SAY_QUIT, 0};
  uint64_t deadline = tn__after_ms(QUIT_MS);
  char unread[4096];
  bool leaving = worker->loaded && worker->child.id &&
                 tn__socket_send(worker->child.control, quit, sizeof quit, TN_NO_SHARED, false) > 0;
  while (leaving && tn__now() < deadline) {
    if (tn__child_poll(&worker->child, false, CHECK_MS) & TN_SIDE_READY) {
      hear(worker);
    }
    leaving = tn__socket_receive(worker->child.control, unread, sizeof unread, NULL, false) >= 0;
  }
  tn__child_end(&worker->child);
  tn__dock_set_stage(&worker->dock, (tn_mapping){0});
  tn__inbox_free(&worker->inbox);
  tn__free(worker->out.data);
}
