/* Starts the library, and knows what is true of it across the whole process. */
#include "engines/tensorflow/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/library.h"

#define OWN_THREADS "TF_OVERRIDE_GLOBAL_THREADPOOL"
#define MISSING_OPERATOR "Op type not registered '"

tn_tf_api tn__tf;

static bool sessions_own_their_threads;

static void set_unless_set(const char *name, const char *value) {
  if (!tn__env(name)) {
    tn__env_set(name, value);
  }
}

/* TensorFlow has no other switch for any of these, and reads each of them once. */
void tn__tf_before_open(void) {
  char path[TN_PATH_MAX];
  bool loaded = tn__library_is_loaded(TN_TF_FRAMEWORK, path);
  if (!loaded) {
    set_unless_set("TF_CPP_MIN_LOG_LEVEL", "3");
  }
  /* With oneDNN on, large tensors would otherwise come from a pool that never shrinks. */
  set_unless_set("TF_ONEDNN_USE_SYSTEM_ALLOCATOR", "1");
  /* Otherwise the first session's thread count holds for all, and its threads never end. */
  bool may_have_been_read = loaded && !tn__env(OWN_THREADS);
  set_unless_set(OWN_THREADS, "1");
  const char *value = tn__env(OWN_THREADS);
  sessions_own_their_threads =
      !may_have_been_read && value && (strcmp(value, "1") == 0 || strcmp(value, "true") == 0);
}

static bool is_new_enough(const char *version) {
  char *rest = NULL;
  long major = strtol(version, &rest, 10);
  return major == 2 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 16;
}

tn_status tn__tf_start(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  tn_tf_api api = {0};
#define ENTRY(result, name, parameters) {"TF_" #name, &api.name},
  const struct {
    const char *name;
    void *slot;
  } entries[] = {TN_TF_FUNCTIONS(ENTRY)};
  const char *missing = NULL;
  for (size_t i = 0; i < TN_COUNT(entries); i++) {
    void *address = symbols->find(symbols->context, entries[i].name);
    memcpy(entries[i].slot, &address, sizeof address);
    missing = missing || address ? missing : entries[i].name;
  }
  if (api.Version && !is_new_enough(api.Version())) {
    return tn__fail(error, TN_NO_ENGINE,
                    "It is TensorFlow %s, and tenure needs 2.16 or a later 2.x.", api.Version());
  }
  if (missing) {
    return tn__fail(error, TN_NO_ENGINE, "It lacks %s, so it is not TensorFlow's C library.",
                    missing);
  }
  tn__tf = api;
  snprintf(library->version, sizeof library->version, "%s", tn__tf.Version());
  return TN_OK;
}

/* Threads that all sessions share stayed in the parent. */
bool tn__tf_after_fork(void) { return sessions_own_their_threads; }

tn_status tn__tf_check(const TF_Status *status, tn_status otherwise, const char *doing,
                       tn_error *error) {
  unsigned code = tn__tf.GetCode(status);
  if (code == TN_TF_OK) {
    return TN_OK;
  }
  const char *message = tn__tf.Message(status);
  const char *missing = strstr(message, MISSING_OPERATOR);
  if (missing) {
    missing += strlen(MISSING_OPERATOR);
    return tn__fail(error, TN_UNSUPPORTED,
                    "The model needs the operator %.*s, which TensorFlow %s lacks. If it is a "
                    "custom one, name its library in the setting tensorflow.op_library.",
                    (int)strcspn(missing, "'"), missing, tn__tf.Version());
  }
  tn_status ours = otherwise;
  if (code == TN_TF_RESOURCE_EXHAUSTED) {
    ours = TN_NO_MEMORY;
  } else if (code == TN_TF_DEADLINE_EXCEEDED) {
    ours = TN_TIMED_OUT;
  } else if (code == TN_TF_UNIMPLEMENTED || strstr(message, "No OpKernel was registered")) {
    ours = TN_UNSUPPORTED;
  }
  return tn__fail(error, ours, "TensorFlow could not %s: %s", doing, message);
}

tn_dtype tn__tf_dtype(unsigned type) {
#define OURS(name, number, ours) [number] = (ours),
  static const tn_dtype dtypes[] = {TN_TF_DTYPES(OURS)};
  return type < TN_COUNT(dtypes) ? dtypes[type] : TN_DTYPE_UNKNOWN;
}
