#include "engines/tflite/delegates.h"

#include <stdio.h>
#include <string.h>

#define PROVIDER_MINOR_VERSION 23 /* the oldest that it has been run on */

typedef struct {
  const char *name;
  const char *create;
  const char *destroy;
  const char *defaults;    /* NULL where the library has no such call */
  bool zeros_are_defaults; /* and otherwise `create` takes NULL for them */
} delegate_symbols;

static const delegate_symbols built_in[] = {
    {"xnnpack", "TfLiteXNNPackDelegateCreate", "TfLiteXNNPackDelegateDelete",
     "TfLiteXNNPackDelegateOptionsDefault", false},
    {"gpu", "TfLiteGpuDelegateV2Create", "TfLiteGpuDelegateV2Delete", NULL, false},
    {"gpu", "TFLGpuDelegateCreate", "TFLGpuDelegateDelete", NULL, false}, /* Metal */
    {"nnapi", "TfLiteNnapiDelegateCreate", "TfLiteNnapiDelegateDelete",
     "TfLiteNnapiDelegateOptionsDefault", false},
    {"coreml", "TfLiteCoreMlDelegateCreate", "TfLiteCoreMlDelegateDelete", NULL, true},
};

typedef struct {
  tfl_delegate *(*create)(const tfl_delegate_options *options); /* NULL if the library lacks it */
  void (*destroy)(tfl_delegate *handle);
  void *defaults;
} delegate_calls;

static delegate_calls found[TN_COUNT(built_in)];
static void *(*xnnpack_pool_of)(tfl_delegate *xnnpack);           /* NULL if the library lacks it */
static xnn_options *(*xnnpack_options_of)(tfl_delegate *xnnpack); /* the same */

static const delegate_calls *find_built_in(const char *name) {
  for (size_t i = 0; i < TN_COUNT(built_in); i++) {
    if (found[i].create && strcmp(built_in[i].name, name) == 0) {
      return &found[i];
    }
  }
  return NULL;
}

void tn__tflite_delegates_start(const tn_symbols *symbols, tn_library *library) {
  memset(found, 0, sizeof found);
  xnnpack_pool_of = symbols->find(symbols->context, "TfLiteXNNPackDelegateGetThreadPool");
  xnnpack_options_of = symbols->find(symbols->context, "TfLiteXNNPackDelegateGetOptions");
  for (size_t i = 0; i < TN_COUNT(built_in); i++) {
    const delegate_symbols *names = &built_in[i];
    delegate_calls calls = {
        .create = symbols->find(symbols->context, names->create),
        .destroy = symbols->find(symbols->context, names->destroy),
        .defaults = names->defaults ? symbols->find(symbols->context, names->defaults) : NULL};
    if (calls.create && calls.destroy && (calls.defaults || !names->defaults) &&
        !find_built_in(names->name)) {
      found[i] = calls;
      library->delegates[library->delegate_count++] = names->name;
    }
  }
}

bool tn__tflite_has_provider(void) {
  const delegate_calls *calls = find_built_in("xnnpack");
  return sizeof(void *) == 8 && tn__tfl.minor_version >= PROVIDER_MINOR_VERSION && calls &&
         xnnpack_options_of && xnnpack_pool_of &&
         ((tfl_delegate_options(*)(void))calls->defaults)().xnnpack.cache_descriptor == -1;
}

tfl_delegate *tn__tflite_wrap_xnnpack(tn_tflite_base *base, tfl_delegate *xnnpack) {
  if (!tn__tflite_has_provider()) {
    return tn__tflite_take_xnnpack(base, xnnpack, NULL, NULL);
  }
  char *members = (char *)xnnpack_options_of(xnnpack) - offsetof(xnn_members, options);
  return tn__tflite_take_xnnpack(base, xnnpack, (xnn_members *)members, xnnpack_pool_of(xnnpack));
}

static bool is_plugin(const tn_delegate *wanted) { return !tn__path_is_bare(wanted->name); }

bool tn__tflite_delegates_bind_thread(const tn_load_options *options) {
  for (size_t i = 0; i < options->delegate_count; i++) {
    const tn_delegate *wanted = &options->delegates[i];
    if (is_plugin(wanted) || (strcmp(wanted->name, "gpu") == 0 && find_built_in("gpu"))) {
      return true;
    }
  }
  return false;
}

tn_status tn__tflite_delegate_check(const tn_delegate *wanted, tn_error *error) {
  return find_built_in(wanted->name) ? tn__tflite_no_delegate_settings(wanted, error) : TN_OK;
}

static tfl_delegate *make_built_in(const delegate_calls *calls, uint32_t threads) {
  if (!calls->defaults) {
    static const tfl_delegate_options zeros;
    return calls->create(built_in[calls - found].zeros_are_defaults ? &zeros : NULL);
  }
  tfl_delegate_options options = ((tfl_delegate_options(*)(void))calls->defaults)();
  if (calls == find_built_in("xnnpack")) {
    options.xnnpack.threads = (int32_t)threads;
  }
  return calls->create(&options);
}

/* A plug-in's way to complain carries no context. */
static _Thread_local struct {
  char *text;
  size_t size;
} complaint;

static void note_complaint(const char *message) {
  if (complaint.text && message) {
    snprintf(complaint.text, complaint.size, "%s", message);
  }
}

static tn_status make_plugin(const tn_delegate *wanted, tn_made_delegate *made, char *why,
                             size_t why_size, tn_error *error) {
  void *library = tn__library_open(wanted->name, why, why_size);
  if (!library) {
    return TN_OK;
  }
  tfl_delegate *(*create)(const char **, const char **, size_t, void (*)(const char *)) =
      tn__library_symbol(library, "tflite_plugin_create_delegate");
  made->destroy = tn__library_symbol(library, "tflite_plugin_destroy_delegate");
  if (!create || !made->destroy) {
    snprintf(why, why_size, "it lacks tflite_plugin_create_delegate or its destroy function");
    return TN_OK;
  }
  size_t count = wanted->setting_count;
  const char **keys = tn__alloc(count, 2 * sizeof *keys);
  if (!keys) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < count; i++) {
    keys[i] = wanted->settings[i].key;
    keys[count + i] = wanted->settings[i].value;
  }
  complaint.text = why;
  complaint.size = why_size;
  made->handle = tn__fault() ? NULL : create(keys, keys + count, count, note_complaint);
  complaint.text = NULL;
  tn__free(keys);
  return TN_OK;
}

tn_status tn__tflite_delegate_make(const tn_delegate *wanted, uint32_t threads,
                                   tn_made_delegate *made, char *why, size_t why_size,
                                   tn_error *error) {
  snprintf(why, why_size, "it is not available on this machine");
  if (is_plugin(wanted)) {
    return make_plugin(wanted, made, why, why_size, error);
  }
  const delegate_calls *calls = find_built_in(wanted->name);
  if (calls) {
    made->destroy = calls->destroy;
    made->handle = tn__fault() ? NULL : make_built_in(calls, threads);
  } else {
    snprintf(why, why_size, "%s does not have it (name a plug-in by its path, with a slash)",
             tn__tfl.title);
  }
  return TN_OK;
}

void tn__tflite_delegate_delete(tn_made_delegate *made) {
  if (made->handle) {
    made->destroy(made->handle);
    made->handle = NULL;
  }
}

/* The library tells the pool, which is one of the first members of the delegate's own object. */
bool tn__tflite_forget_xnnpack_pool(tfl_delegate *xnnpack) {
  enum { MOST_WORDS = 64 };
  if (!xnnpack_pool_of) {
    return false;
  }
  void *pool = xnnpack_pool_of(xnnpack);
  void **words = xnnpack->data;
  for (size_t i = 0; pool && i < MOST_WORDS; i++) {
    if (words[i] == pool) {
      words[i] = NULL;
      break;
    }
  }
  return !xnnpack_pool_of(xnnpack);
}
