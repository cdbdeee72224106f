#include "engines/registry.h"

#include <string.h>

#include "engine/startup.h"

extern const tn_engine tn__engine_onnx, tn__engine_tflite, tn__engine_litert, tn__engine_tensorflow,
    tn__engine_remote;

static const tn_engine *const offered[] = {&tn__engine_onnx, &tn__engine_tflite, &tn__engine_litert,
                                           &tn__engine_tensorflow, NULL};
static const tn_engine *plugged;
_Static_assert(TN_COUNT(offered) + 1 <= TN_MOST_ENGINES, "those, the worker and a test's");

const tn_engine *tn__engine_at(size_t index) {
  return index < TN_COUNT(offered) ? offered[index] : NULL;
}

const tn_engine *tn__engine_for_isolation(void) {
#ifdef TN_ISOLATION
  return &tn__engine_remote;
#else
  return NULL;
#endif
}

#ifdef TN_TESTING
void tn__engine_plug(const tn_engine *engine) { plugged = engine; }
#endif

tn_status tn__engine_named(const char *name, const tn_engine **engine, tn_error *error) {
  if (!name) {
    return tn__missing(error, "engine");
  }
  for (size_t i = 0; i < TN_COUNT(offered); i++) {
    *engine = offered[i] ? offered[i] : plugged;
    if (*engine && strcmp((*engine)->name, name) == 0) {
      return TN_OK;
    }
  }
  tn__error_set(error, TN_INVALID_ARGUMENT, "There is no engine \"%s\". The engines are", name);
  for (size_t i = 0; offered[i]; i++) {
    tn__error_add(error, " %s%s", offered[i]->name, offered[i + 1] ? "," : ".");
  }
  return TN_INVALID_ARGUMENT;
}

bool tn__engine_has_stand_in(const tn_engine *engine) {
  return tn__engine_is_lost(engine) && !tn__engine_is_registered(engine) &&
         tn__engine_for_isolation();
}

tn_status tn__settings_check(const tn_setting *settings, size_t count, tn_error *error) {
  TN_TRY(tn__settings_check_pairs(settings, count, error));
  for (size_t i = 0; i < count; i++) {
    size_t engine = 0;
    while (offered[engine] && !tn__setting_for(offered[engine]->name, &settings[i])) {
      engine++;
    }
    if (!offered[engine]) {
      return tn__fail(error, TN_INVALID_ARGUMENT,
                      "The setting \"%s\" must start with its engine's name, as in "
                      "\"onnx.optimization\".",
                      settings[i].key);
    }
  }
  return TN_OK;
}
