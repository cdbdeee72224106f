#include "probe.h"

#include <string.h>

#include "session.h"
#include "system.h"
#include "text.h"

/* With an engine's name, or else with what went wrong. */
static void try_it(const void *context, const char *folder, tn_error *answer) {
  const options *given = context;
  session loaded = {0};
  if (given->install) {
    if (tn_engine_start(given->install, folder, NULL, answer) == TN_OK) {
      set_message(answer, "%s", given->install);
    }
  } else if (session_load(&loaded, given, answer)) {
    tn_model_prepare(loaded.model, NULL);
    set_message(answer, "%s", loaded.info->engine);
  }
}

static const char *probe(const options *given, const char *folder, tn_error *error) {
  tn_error answer = {0};
  /* A model's real load repeats any warning. */
  if (!ask_copy(try_it, given, folder, !given->install, &answer)) {
    set_message(error, "Cannot start a process: %s.", tn__os_failure());
    return NULL;
  }
  for (size_t i = 0; tn_engine_name(i); i++) {
    if (!strcmp(answer.message, tn_engine_name(i))) {
      return tn_engine_name(i);
    }
  }
  const char *crash =
      given->install ? "It crashed as it started." : "The engine crashed while loading the model.";
  set_message(error, "%s", *answer.message ? answer.message : crash);
  return NULL;
}

bool probe_model(const options *given, const char **engine, tn_error *error) {
  return (*engine = probe(given, "", error));
}

bool probe_engine(const options *given, const char *folder, tn_error *error) {
  return probe(given, folder, error);
}

void probe_if_asked(const options *given) { answer_if_copy(try_it, given); }
