#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/remote/inbox.h"
#include "model/lifetime.h"
#include "model/preparing.h"
#include "os/child.h"
#include "source/original.h"
#include "worker.h"

static tn_inbox inbox;

static tn_handed *handed; /* kept for good */

static void take_file(tn_reader *request) {
  const char *name = tn__get_text(request);
  tn_handed *file = tn__alloc(1, sizeof *file + strlen(name) + 1);
  if (!file) {
    tn__child_exit(1);
  }
  memcpy(file->name, name, strlen(name) + 1);
  file->file.native = tn__inbox_take(&inbox);
  file->file.start = tn__get_number(request, INT64_MAX);
  file->file.bytes = tn__get_number(request, INT64_MAX);
  file->taken = file->file.native == TN_NO_SHARED;
  file->next = handed;
  handed = file;
}

/* The message's copy of a model goes before the engine makes its own. */
static tn_status load(tn_service *service, tn_reader *request, tn_error *error) {
  TN_TRY(tn__get_engine_folders(request, error));
  tn_string encoded = tn__get_bytes(request);
  tn_recipe recipe;
  tn_status status = tn__recipe_adopt(&recipe, encoded.data, encoded.length, error);
  tn__inbox_relax(&inbox);
  if (status != TN_OK) {
    tn__recipe_free(&recipe);
    return status;
  }
  recipe.handed = handed;
  for (tn_handed *file = handed; file && !recipe.file; file = file->next) {
    if (!*file->name) { /* a model with no path */
      recipe.range = file->file;
      file->taken = true;
    }
  }
  TN_TRY(tn__load(&recipe, &service->model, error));
  TN_TRY(tn_model_info(service->model, &service->info, error));
  tn_tenant *tenant = tn__tenant_pin(service->model);
  tn__put_description(&service->answer, &tenant->info, &tenant->description, &tenant->recipe);
  for (tn_handed *file = handed; file; file = file->next) {
    if (!file->taken) {
      tn__file_close(&file->file);
      file->taken = true;
    }
  }
  tn__put_mapped_files(&service->answer, tn__ledger_mapped(tenant->ledger));
  tn__tenant_unpin(tenant);
  return TN_OK;
}

static tn_status end_profiling(tn_service *service, tn_error *error) {
  char *path = NULL;
  TN_TRY(tn_model_end_profiling(service->model, &path, error));
  tn__put_text(&service->answer, path);
  tn_free(path);
  return TN_OK;
}

static tn_status serve(tn_service *service, uint64_t kind, tn_reader *request, tn_error *error) {
  if (!service->info) {
    return kind == TN_SAY_LOAD ? load(service, request, error) : tn__garbled(error);
  }
  switch (kind) {
    case TN_SAY_RUN:
      return tn__serve_run(service, request, error);
    case TN_SAY_TRIM:
      tn__dock_set_stage(&service->dock, (tn_mapping){0});
      return tn_model_trim(service->model, error);
    case TN_SAY_END_PROFILING:
      return end_profiling(service, error);
    default:
      return tn__garbled(error);
  }
}

static void answer(tn_service *service, uint64_t kind, tn_reader *request) {
  tn_writer *out = &service->answer;
  tn_error error;
  tn__wire_begin(out, TN_SAY_DONE);
  tn__put_number(out, TN_OK);
  tn_status status = serve(service, kind, request, &error);
  status = status == TN_OK && out->failed ? tn__no_memory(&error) : status;
  if (status != TN_OK) {
    tn__wire_begin(out, TN_SAY_DONE);
    tn__put_number(out, status);
    tn__put_text(out, error.message);
  }
  tn__dock_clear(&service->dock);
  tn__inbox_relax(&inbox);
  if (!tn__wire_end(out)) {
    tn__child_exit(1);
  }
  tn__host_send(out->data, out->length, TN_NO_SHARED);
  tn__wire_begin(out, TN_SAY_DONE); /* which frees a large message */
}

static void serve_until_dismissed(tn_service *service) {
  for (uint64_t kind = 0; kind != TN_SAY_QUIT;) {
    tn_reader request;
    tn__inbox_spin(&inbox, tn__child_control);
    while (!tn__inbox_next(&inbox, &kind, &request)) {
      if (tn__inbox_fill(&inbox, tn__child_control, true) != TN_OK) {
        tn__child_exit(1);
      }
    }
    if (kind == TN_SAY_STAGE) {
      tn__dock_set_stage(&service->dock, tn__inbox_map(&inbox, TN_VIEW_WRITE));
      if (!service->dock.stage.data) {
        fputs("The system refused the worker its shared memory.\n", stderr);
        tn__child_exit(1);
      }
    } else if (kind == TN_SAY_PAGES) {
      tn_view view = tn__get_number(&request, true) ? TN_VIEW_WRITE : TN_VIEW_READ;
      tn__dock_add(&service->dock, tn__inbox_map(&inbox, view));
    } else if (kind == TN_SAY_FILE) {
      take_file(&request);
    } else if (kind != TN_SAY_QUIT) {
      answer(service, kind, &request);
    }
  }
}

int main(int count, char **arguments) {
  static tn_service service;
  tn__preparing_leave_to_host();
  tn__originals_leave_to_host();
  bool prepares = count == 3 && strcmp(arguments[1], TN_PREPARER_GREETING) == 0;
  if (!prepares && (count != 3 || strcmp(arguments[1], TN_WORKER_GREETING) != 0)) {
    fputs("This tenure-worker is started by tenure " TN_VERSION " alone, for an isolated model.\n",
          stderr);
    return 2;
  }
  tn__child_settle((int)strtol(arguments[2], NULL, 10));
  if (prepares) {
    tn__serve_preparing();
  }
  if (!tn__host_attach()) {
    fputs("The system refused the worker a thread.\n", stderr);
    return 1;
  }
  tn_set_heap_trim(true); /* a host's reasons not to are about its own heap */
  tn_set_idle_trim(0);    /* the host keeps the time, and asks for the trim */
  serve_until_dismissed(&service);
  /* An engine may have files to finish, such as a profile. The memory goes with the process. */
  tn_set_heap_trim(false);
  tn_model_dispose(service.model, 0);
  tn__child_exit(0);
}
