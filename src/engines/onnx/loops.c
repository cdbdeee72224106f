#include "engines/onnx/loops.h"

#include "engines/onnx/threads.h"
#include "os/unwinder.h"

/* ---- Knowing a loop by the functions on the stack ------------------------------------------ */

typedef struct {
  uintptr_t functions[16];
  size_t count;
  bool begun, complete;
} function_list;

static tn_mutex learn_lock = TN_MUTEX_INIT;
static bool learned;
static function_list of_loops; /* only read once `learned` */

void tn__ort_loops_start(const tn_symbols *symbols) {
  learned = !tn__unwinder_find(symbols->find, symbols->context);
  of_loops = (function_list){0};
}

static bool is_no_loops(void *unused, uintptr_t function) {
  (void)unused;
  for (size_t i = 0; i < of_loops.count; i++) {
    if (of_loops.functions[i] == function) {
      return false;
    }
  }
  return true;
}

bool tn__ort_may_be_in_loop(void) {
  return !of_loops.complete || !tn__walk_stack(is_no_loops, NULL);
}

/* ---- An operator that is only a parallel loop ------------------------------------------------ */

static _Thread_local bool leads;
static void compute(void *kernel, OrtKernelContext *context);

/* Each walk starts with the walker's own frame, which is therefore no sign of a loop. */
static bool note_until_operator(void *context, uintptr_t function) {
  function_list *list = context;
  list->complete = function == (uintptr_t)compute;
  if (list->complete || list->count == TN_COUNT(list->functions)) {
    return false;
  }
  if (list->begun) {
    list->functions[list->count++] = function;
  }
  list->begun = true;
  return true;
}

/* The pool's thread waits in one of the two turns, which leaves the other to the leader. */
static void take_turn(void *context, size_t turn) {
  (void)turn;
  _Atomic uint32_t *seen = context;
  if (leads && !*seen) {
    of_loops = (function_list){0};
    tn__walk_stack(note_until_operator, &of_loops);
    *seen = 1;
    tn__wake_all(seen);
  }
  while (!*seen) {
    tn__wait(seen, 0, TN_NEVER);
  }
}

static void compute(void *kernel, OrtKernelContext *context) {
  (void)kernel;
  static _Atomic uint32_t seen; /* on the stack, ThreadSanitizer would miss the pool's hand-over */
  seen = 0;
  leads = true;
  tn__ort.ReleaseStatus(tn__ort.KernelContext_ParallelFor(context, take_turn, 2, 0, &seen));
  leads = false;
  OrtValue *output = NULL;
  tn__ort.ReleaseStatus(tn__ort.KernelContext_GetOutput(context, 0, &(int64_t){0}, 1, &output));
}

static void *create_kernel(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info) {
  (void)op, (void)api, (void)info;
  return NULL;
}

static void destroy_kernel(void *kernel) { (void)kernel; }
static const char *name(const OrtCustomOp *op) { return (void)op, "TenureLoop"; }
static const char *provider(const OrtCustomOp *op) { return (void)op, NULL; }
static size_t none(const OrtCustomOp *op) { return (void)op, 0; }
static size_t one(const OrtCustomOp *op) { return (void)op, 1; }
static unsigned required(const OrtCustomOp *op, size_t index) { return (void)op, (void)index, 0; }
static unsigned floats(const OrtCustomOp *op, size_t index) { return (void)op, (void)index, 1; }

static const tn_ort_operator loop_operator = {.version = 8,
                                              .CreateKernel = create_kernel,
                                              .GetName = name,
                                              .GetExecutionProviderType = provider,
                                              .GetInputType = floats,
                                              .GetInputTypeCount = none,
                                              .GetOutputType = floats,
                                              .GetOutputTypeCount = one,
                                              .KernelCompute = compute,
                                              .KernelDestroy = destroy_kernel,
                                              .GetInputCharacteristic = required,
                                              .GetOutputCharacteristic = required};

/* <ir_version: 8, opset_import: ["": 17]> g () => (float y) { y = TenureLoop() } */
static const char model[] =
    "\10\10\102\2\20\21\72\41"
    "\n\17\22\1y\42\nTenureLoop"
    "\22\1g"
    "\142\13\n\1y\22\6\n\4\10\1\22\0";

/* ---- Running it ------------------------------------------------------------------------------ */

typedef struct {
  OrtSessionOptions *options;
  OrtCustomOpDomain *domain;
  tn_ort_threads threads;
  OrtSession *session;
  OrtValue *output;
} trial;

static tn_status run_trial(trial *t, tn_error *error) {
  ORT_TRY(error, CreateSessionOptions, &t->options);
  ORT_TRY(error, SetIntraOpNumThreads, t->options, 2);
  ORT_TRY(error, SetSessionGraphOptimizationLevel, t->options, 0);
  ORT_TRY(error, SetSessionLogSeverityLevel, t->options, TN_ORT_LOG_FATAL);
  ORT_TRY(error, DisableCpuMemArena, t->options);
  /* In the standard domain, as a new one would go into a table that the host's threads read. */
  ORT_TRY(error, CreateCustomOpDomain, "", &t->domain);
  ORT_TRY(error, CustomOpDomain_Add, t->domain, (const OrtCustomOp *)&loop_operator);
  ORT_TRY(error, AddCustomOpDomain, t->options, t->domain);
  TN_TRY(tn__ort_threads_start(&t->threads, 1, t->options, error));
  /* A minimal build of the engine takes no such model, and its loops stay unknown. */
  OrtStatus *failure = tn__ort.CreateSessionFromArray(tn__ort_process.env, model, sizeof model - 1,
                                                      t->options, &t->session);
  if (failure) {
    tn_status status = tn__ort_fail(failure, TN_UNSUPPORTED, "ONNX Runtime failed", error);
    return status == TN_UNSUPPORTED ? TN_OK : status;
  }
  return ORT_CHECK(error, Run, t->session, NULL, NULL, NULL, 0, (const char *[]){"y"}, 1,
                   &t->output);
}

tn_status tn__ort_loops_learn(tn_error *error) {
  tn_status status = TN_OK;
  tn__lock(&learn_lock);
  if (!learned) {
    trial t = {0};
    status = run_trial(&t, error);
    learned = status == TN_OK;
    tn__ort_threads_end_unused(&t.threads);
    tn__ort.ReleaseValue(t.output);
    tn__ort.ReleaseSession(t.session);
    tn__ort.ReleaseSessionOptions(t.options);
    tn__ort.ReleaseCustomOpDomain(t.domain);
  }
  tn__unlock(&learn_lock);
  return status;
}
