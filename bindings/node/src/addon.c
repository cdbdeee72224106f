/* The addon's entry, and the calls that concern the whole process. */
#include <stdatomic.h>
#include <time.h>

#include "describe.h"
#include "model.h"
#include "run.h"
#include "runtime.h"
#include "values.h"
#include "windows_host.h"

static napi_value version(call *c) { return make_text(c, tn_version()); }

/* The same on every thread, and unlikely to be in another process: the time of the first call. */
static napi_value process_mark(call *c) {
  static _Atomic uint64_t first;
  struct timespec now = {0};
  timespec_get(&now, TIME_UTC);
  uint64_t none = 0;
  atomic_compare_exchange_strong(&first, &none,
                                 ((uint64_t)now.tv_sec << 30) + (uint64_t)now.tv_nsec);
  return make_number(c, (double)((first * UINT64_C(0x9E3779B97F4A7C15)) >> 40));
}

static napi_value dtype_code(call *c) {
  const char *name = take_text(c);
  return make_number(c, name ? tn_dtype_from_name(name) : TN_DTYPE_UNKNOWN);
}

static napi_value shut_down(call *c) {
  (void)c;
  tn_shutdown(TN_EXIT_WAIT_MS);
  return NULL;
}

static napi_value set_budget(call *c) {
  uint64_t limit = (uint64_t)take_amount(c, TN_AMOUNT_BYTES, "The budget");
  double share = take_amount(c, TN_AMOUNT_SHARE, "share");
  if (call_ok(c)) {
    tn_set_budget(limit, share, &c->error);
  }
  return NULL;
}

static napi_value set_idle_trim(call *c) {
  uint64_t wait = take_duration(c, "The idle time");
  if (call_ok(c)) {
    tn_set_idle_trim(wait);
  }
  return NULL;
}

static napi_value set_heap_trim(call *c) {
  tn_set_heap_trim(take_integer(c) != 0);
  return NULL;
}

static napi_value list_models(call *c) {
  size_t capacity = tn_model_list(NULL, 0);
  tn_model *models = call_alloc(c, capacity, sizeof *models);
  size_t count = models ? tn_model_list(models, capacity) : 0;
  napi_value ids = make_array(c, NULL, 0);
  for (size_t i = 0; i < count && i < capacity; i++) {
    array_set(c, ids, i, make_id(c, models[i].id));
  }
  return ids;
}

static napi_value add_engine_folder(call *c) {
  const char *folder = take_text(c);
  if (call_ok(c)) {
    tn_engine_add_folder(folder, &c->error);
  }
  return NULL;
}

static const struct {
  const char *name;
  entry function;
} FUNCTIONS[] = {
    {"version", version},
    {"processMark", process_mark},
    {"dtypeCode", dtype_code},
    {"shutDown", shut_down},
    {"setBudget", set_budget},
    {"setIdleTrim", set_idle_trim},
    {"setHeapTrim", set_heap_trim},
    {"listModels", list_models},
    {"addEngineFolder", add_engine_folder},
    {"startEngine", describe_engine},
    {"listen", runtime_listen},
    {"convert", values_convert},
    {"copySlice", values_copy_slice},
    {"load", model_load},
    {"attach", model_attach},
    {"id", model_id},
    {"act", model_act},
    {"refresh", model_refresh},
    {"renew", model_renew},
    {"describe", describe_model},
    {"findSignature", model_find_signature},
    {"find", model_find},
    {"memory", describe_memory},
    {"stats", describe_stats},
    {"metrics", describe_metrics},
    {"recipe", model_recipe},
    {"readPacked", model_read_packed},
    {"endProfiling", model_end_profiling},
    {"run", run_model},
    {"cancel", run_cancel},
};

/* connect(...hooks) gives a set of functions with their own state, because test runners load the
 * package's JavaScript many times over one addon. */
static napi_value connect_runtime(napi_env env, napi_callback_info info) {
  napi_value hooks[HOOK_COUNT];
  size_t count = HOOK_COUNT;
  napi_value functions = NULL;
  call c;
  call_begin(&c, env, NULL);
  if (call_check(&c, napi_get_cb_info(env, info, &count, hooks, NULL, NULL)) &&
      tn_version_check(TN_VERSION_NUMBER, &c.error) == TN_OK) {
    tn_set_fork_wait(0); /* Node forks on its event loop, and only to start programs */
    c.args = (cursor){hooks, HOOK_COUNT};
    c.runtime = runtime_create(&c);
    call_check(&c, napi_create_object(env, &functions));
  }
  for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS && call_ok(&c); i++) {
    napi_value function = runtime_function(&c, FUNCTIONS[i].function);
    call_check(&c, napi_set_named_property(env, functions, FUNCTIONS[i].name, function));
  }
  if (!call_ok(&c)) {
    napi_throw_error(env, tn_status_name(c.error.status), c.error.message);
  }
  call_end(&c);
  return functions;
}

#ifdef __APPLE__
#include <dlfcn.h>

/* What CMakeLists.txt asks of other systems' linkers: the addon is never unloaded. */
__attribute__((constructor)) static void stay_loaded(void) {
  Dl_info self;
  if (dladdr(FUNCTIONS, &self)) {
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}
#endif

NAPI_MODULE_INIT() {
#ifdef _WIN32
  if (!host_join(__builtin_return_address(0))) {
    return exports;
  }
#endif
  napi_value function = NULL;
  napi_create_function(env, "connect", NAPI_AUTO_LENGTH, connect_runtime, NULL, &function);
  napi_set_named_property(env, exports, "connect", function);
  return exports;
}
