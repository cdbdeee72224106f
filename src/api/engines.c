/* Listing, registering and starting engines. */
#include "api/process.h"
#include "describe/snapshot.h"
#include "engine/startup.h"
#include "engines/registry.h"

const char *tn_engine_name(size_t index) {
  return tn__engine_at(index) ? tn__engine_at(index)->name : NULL;
}

const char *tn_engine_variable(const char *engine) {
  const tn_engine *found = NULL;
  return engine && tn__engine_named(engine, &found, NULL) == TN_OK ? found->variable : NULL;
}

tn_status tn_engine_register(const char *engine, void *(*find)(void *context, const char *symbol),
                             void *context, tn_error *error) {
  const tn_engine *named = NULL;
  TN_TRY(tn__engine_named(engine, &named, error));
  return find ? tn__engine_use_symbols(named, (tn_symbols){.find = find, .context = context}, error)
              : tn__missing(error, "find");
}

tn_status tn_engine_start(const char *engine, const char *library, tn_engine_info **info,
                          tn_error *error) {
  const tn_engine *named = NULL;
  if (info) {
    *info = NULL;
  }
  TN_TRY(tn__engine_named(engine, &named, error));
  tn__watch_process();
  tn__heap_note_thread();
  if (!tn__engine_has_stand_in(named)) {
    TN_TRY(tn__engine_ready(named, library, error));
  }
  tn_engine_info ours = tn__engine_info(named);
  return info ? tn__snapshot_engine(&ours, info, error) : TN_OK;
}
