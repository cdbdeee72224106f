#include "engines/litert/library.h"

#include <stdio.h>
#include <string.h>

lrt_calls tn__lrt;
char tn__litert_title[32];
static lrt_environment *environment;

/* The library has no build id, does not tell its release, and has changed its functions' arguments
 * under the same names. So a build is known by how far these symbols lie from
 * LiteRtCreateEnvironment, as `nm -D` lists them. Most of its code lies between them, and unlike
 * the file, which an upgrade replaces, they describe what is in memory. */
static const char *const landmarks[] = {"LiteRtRunCompiledModel", "LiteRtWrapDelegate",
                                        "kLiteRtRuntimeBuiltin"};
static const struct {
  const char *version; /* of ai-edge-litert, for Linux */
  intptr_t distances[TN_COUNT(landmarks)];
} checked_builds[] = {
    {"2.4.1", {-0x99920, 0x60cc0, 0x68d2e0}}, /* x86-64 */
    {"2.4.1", {-0x8d88c, 0x56a10, 0x4a1be0}}, /* ARM64 */
    {"2.3.0", {-0x6f2f0, 0x879a0, 0x636b00}}, /* x86-64 */
    {"2.3.0", {-0x655d0, 0x7fe24, 0x455ab8}}, /* ARM64 */
};

static const char *identify(const tn_symbols *symbols, const void *origin) {
  intptr_t distances[TN_COUNT(landmarks)];
  for (size_t i = 0; i < TN_COUNT(landmarks); i++) {
    uintptr_t address = (uintptr_t)symbols->find(symbols->context, landmarks[i]);
    distances[i] = (intptr_t)(address - (uintptr_t)origin);
  }
  for (size_t i = 0; i < TN_COUNT(checked_builds); i++) {
    if (memcmp(distances, checked_builds[i].distances, sizeof distances) == 0) {
      return checked_builds[i].version;
    }
  }
  return NULL;
}

/* ---- Standing in for LiteRT's accelerator, and one of our own that applies the watcher ------- */

/* Their calls carry nothing of ours. */
static _Thread_local struct {
  tn_compile_options options;
  tn_compilation *result;
} current;
static lrt_delegate_maker make_xnnpack;

static void keep_block(void *block) { (void)block; }
static void keep_delegate(tfl_delegate *delegate) { (void)delegate; }

enum { POOL = 1 }; /* after its deleter, in GCC's C++ library */

/* NULL if they are not laid out as we know them. */
static xnn_members *members_of(tfl_delegate *xnnpack, uint32_t threads) {
  xnn_members *members = &((lrt_xnnpack *)xnnpack->data)->members;
  return sizeof(void *) == 8 && members->options.threads == (int32_t)threads && members->owns_pool
             ? members
             : NULL;
}

static lrt_status xnnpack_in_stages(void *runtime, lrt_environment *owner,
                                    const lrt_accelerator *accelerator, lrt_options *options,
                                    lrt_wrapper **wrapper) {
  *wrapper = NULL;
  if (!current.options.xnnpack) {
    return LRT_OK;
  }
  lrt_status status = make_xnnpack(runtime, owner, accelerator, options, &current.result->xnnpack);
  tfl_delegate *xnnpack = NULL;
  if (status != LRT_OK || !current.result->xnnpack ||
      tn__lrt.LiteRtUnwrapDelegate(current.result->xnnpack, &xnnpack) != LRT_OK) {
    return status;
  }
  xnn_members *members = members_of(xnnpack, current.options.threads);
  return tn__lrt.LiteRtWrapDelegate(
      tn__tflite_take_xnnpack(current.options.xnnpack, xnnpack, members,
                              members ? members->pool[POOL] : NULL),
      keep_delegate, wrapper);
}

static lrt_status watcher_name(const lrt_accelerator *accelerator, const char **name) {
  (void)accelerator;
  *name = "tenure";
  return LRT_OK;
}

static lrt_status watcher_hardware(const lrt_accelerator *accelerator, int *hardware) {
  (void)accelerator;
  *hardware = LRT_CPU;
  return LRT_OK;
}

static lrt_status watcher_delegate(void *runtime, lrt_environment *owner,
                                   const lrt_accelerator *accelerator, lrt_options *options,
                                   lrt_wrapper **wrapper) {
  (void)runtime, (void)owner, (void)accelerator, (void)options;
  *wrapper = NULL;
  return current.options.watcher
             ? tn__lrt.LiteRtWrapDelegate(current.options.watcher, keep_delegate, wrapper)
             : LRT_OK;
}

static bool make_environment(void) {
  /* Left to itself it looks for GPU libraries, and prints as it goes. */
  const lrt_environment_option options[] = {
      {LRT_OPTION_LOG_SEVERITY, {LRT_ANY_INT, LRT_LOG_SILENT}},
      {LRT_OPTION_ACCELERATORS, {LRT_ANY_INT, LRT_CPU}}};
  lrt_accelerator *cpu = NULL;
  lrt_accelerator *accelerator = NULL;
  if (tn__fault() ||
      tn__lrt.LiteRtCreateEnvironment(TN_COUNT(options), options, &environment) != LRT_OK ||
      tn__lrt.LiteRtGetAccelerator(environment, 0, &cpu) != LRT_OK ||
      tn__lrt.LiteRtCreateAccelerator(&accelerator) != LRT_OK) {
    return false;
  }
  make_xnnpack = cpu->make_delegate;
  tn__lrt.LiteRtSetDelegateFunction(cpu, xnnpack_in_stages);
  tn__lrt.LiteRtSetAcceleratorGetName(accelerator, watcher_name);
  tn__lrt.LiteRtSetAcceleratorGetHardwareSupport(accelerator, watcher_hardware);
  tn__lrt.LiteRtSetDelegateFunction(accelerator, watcher_delegate);
  return tn__lrt.LiteRtRegisterAccelerator(environment, accelerator, NULL, keep_block) == LRT_OK;
}

tn_status tn__litert_start(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  const void *known = symbols->find(symbols->context, "LiteRtCreateEnvironment");
  if (!known) {
    return tn__fail(error, TN_NO_ENGINE, "it lacks LiteRtCreateEnvironment, so it is not LiteRT");
  }
  const char *version = identify(symbols, known);
  if (!version && symbols->path) {
    return tn__fail(
        error, TN_NO_ENGINE,
        "it is not the LiteRT of ai-edge-litert 2.4.1 or 2.3.0 for Linux, the only ones that "
        "tenure has been checked against. Use one of those, or the tflite engine");
  }
#define FIND(result, name, parameters)                                                 \
  tn__lrt.name = symbols->find(symbols->context, #name);                               \
  if (!tn__lrt.name) {                                                                 \
    return tn__fail(error, TN_NO_ENGINE, "it lacks " #name ", so it is not LiteRT %s", \
                    checked_builds[0].version);                                        \
  }
  TN_LITERT_CALLS(FIND)
#undef FIND
  if (!make_environment()) {
    tn__litert_stop();
    return tn__no_memory(error);
  }
  snprintf(library->version, sizeof library->version, "%s", version ? version : "unchecked");
  snprintf(tn__litert_title, sizeof tn__litert_title, "LiteRT %s",
           version ? version : "(unchecked)");
  library->delegates[library->delegate_count++] = "xnnpack";
  return TN_OK;
}

void tn__litert_stop(void) {
  if (environment) {
    tn__lrt.LiteRtDestroyEnvironment(environment);
    environment = NULL;
  }
}

/* Options of each kind are TOML text under a name. */
static bool add_options(lrt_options *options, const char *name, const char *text) {
  lrt_option_block *block = NULL;
  char *copy = tn__strdup(text);
  if (!copy || tn__fault() ||
      tn__lrt.LiteRtCreateOpaqueOptions(name, copy, tn__free, &block) != LRT_OK) {
    tn__free(copy);
    return false;
  }
  if (tn__fault() || tn__lrt.LiteRtAddOpaqueOptions(options, block) != LRT_OK) {
    tn__lrt.LiteRtDestroyOpaqueOptions(block);
    return false;
  }
  return true;
}

tn_status tn__litert_compile(tn_bytes bytes, tn_compile_options options, tn_compilation *result,
                             tn_error *error) {
  static const char buffer_errors[] = "error_reporter_mode = 2\n";
  char cpu[80];
  snprintf(cpu, sizeof cpu, "num_threads = %u\n%s", (unsigned)options.threads,
           options.xnnpack ? "" : "kernel_mode = \"builtin\"\n");
  if (tn__fault() || tn__lrt.LiteRtCreateOptions(&result->options) != LRT_OK ||
      tn__lrt.LiteRtSetOptionsHardwareAccelerators(result->options, LRT_CPU) != LRT_OK ||
      !add_options(result->options, "cpu_options", cpu) ||
      !add_options(result->options, "xnnpack", cpu) || /* their name in 2.3.0 */
      !add_options(result->options, "runtime_options_string", buffer_errors) || tn__fault()) {
    return tn__no_memory(error);
  }
  if (tn__lrt.LiteRtCreateModelFromBuffer(environment, bytes.data, bytes.bytes, &result->model) !=
      LRT_OK) {
    return TN_OK;
  }
  if (tn__fault()) {
    return tn__no_memory(error);
  }
  current.options = options;
  current.result = result;
  tn__lrt.LiteRtCreateCompiledModel(environment, result->model, result->options, &result->compiled);
  return TN_OK;
}

void tn__litert_discard(tn_compilation *compilation) {
  if (compilation->compiled) {
    tn__lrt.LiteRtDestroyCompiledModel(compilation->compiled);
  }
  if (compilation->xnnpack) {
    tn__lrt.LiteRtDestroyDelegateWrapper(compilation->xnnpack);
  }
  if (compilation->options) {
    tn__lrt.LiteRtDestroyOptions(compilation->options);
  }
  if (compilation->model) {
    tn__lrt.LiteRtDestroyModel(compilation->model);
  }
  *compilation = (tn_compilation){0};
}

void tn__litert_forget_xnnpack_pool(tn_compilation *compilation, uint32_t threads) {
  tfl_delegate *delegate = NULL;
  if (!compilation->xnnpack ||
      tn__lrt.LiteRtUnwrapDelegate(compilation->xnnpack, &delegate) != LRT_OK) {
    return;
  }
  xnn_members *members = members_of(delegate, threads);
  if (members) {
    members->pool[POOL] = NULL;
  } else {
    compilation->xnnpack = NULL;
  }
}
