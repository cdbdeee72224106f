/* TensorFlow, through its C API. */
#include "engines/tensorflow/model.h"
#include "sched/own_thread.h"

/* TensorFlow names each of its threads so, once that has begun. Until then it has its maker's name.
 */
#define THREAD_PREFIX "tf_"
#define ASIDE THREAD_PREFIX "tenure"

/* Of a load or a first run, each of which optimizes the graph, and so is made aside. */
typedef struct {
  tn_tf_model *model;
  const tn_build *build;
  tn_call *call;
  tn_error *error;
  tn_status status;
} arguments;

static void load_callback(void *context) {
  arguments *load = context;
  load->status = tn__tf_load(load->model, load->build, load->error);
}

static void run_callback(void *context) {
  arguments *run = context;
  run->status = tn__tf_run(run->model, run->call, run->error);
}

static tn_status create(const tn_build *build, void **instance, tn_error *error) {
  tn_tf_model *model = tn__alloc(1, sizeof *model);
  if (!model) {
    return tn__no_memory(error);
  }
  *instance = model;
  build->description->parallel = true;
  build->description->basis = TN_BASIS_ESTIMATED;
  arguments load = {.model = model, .build = build, .error = error};
  tn__call_aside(ASIDE, load_callback, &load);
  return load.status;
}

static tn_status run(void *instance, tn_call *call, tn_error *error) {
  tn_tf_model *model = instance;
  bool optimizes = !model->has_run && !atomic_exchange(&model->has_run, true);
  arguments work = {.model = model, .call = call, .error = error};
  if (optimizes) {
    tn__call_aside(ASIDE, run_callback, &work);
  } else {
    run_callback(&work);
  }
  return work.status;
}

static void destroy_session(void *instance) {
  tn_tf_model *model = instance;
  if (model->session) {
    TF_Status *status = tn__tf.NewStatus();
    tn__tf.CloseSession(model->session, status);
    tn__tf.DeleteSession(model->session, status);
    tn__tf.DeleteStatus(status);
  }
  if (model->graph) {
    tn__tf.DeleteGraph(model->graph);
  }
}

static void destroy_resources(void *instance) { tn__tf_destroy_resources(instance); }

static void destroy_by(void (*callback)(void *), tn_tf_model *model) {
  tn__call_aside(ASIDE, callback, model);
  tn__heap_note_next_threads(model->heap_count); /* its threads have ended, or a fork left them */
  tn__arena_free(&model->arena);
  tn__free(model);
}

static void destroy(void *instance) { destroy_by(destroy_session, instance); }

static void destroy_inherited(void *instance) { destroy_by(destroy_resources, instance); }

/* The C API can stop a run only by closing its session for good. */
static void interrupt(void *instance) {
  TF_Status *status = tn__tf.NewStatus();
  tn__tf.CloseSession(((tn_tf_model *)instance)->session, status);
  tn__tf.DeleteStatus(status);
}

const tn_engine tn__engine_tensorflow = {
    .name = "tensorflow",
    .title = "TensorFlow",
    .formats = TN_FORMAT_SAVED_MODEL | TN_FORMAT_FROZEN_GRAPH,
    .variable = "TENURE_TENSORFLOW",
#ifdef _WIN32
    .libraries = (const char *const[]){"tensorflow.dll", "_pywrap_tensorflow_common.dll", NULL},
    .packages = (const char *const[]){"tensorflow/python", NULL},
    .system_libraries = (const char *const[]){"tensorflow.dll", NULL},
    .how_to_get =
        "Its makers build it for Windows only as a part of Python. There, run `pip install "
        "tensorflow`. That build needs Python's own library, and so cannot load in an isolated "
        "model's worker, in the command or in another language: for those, convert the model to "
        "ONNX or .tflite.",
#else
    .libraries = (const char *const[]){TN_LIBRARY_OF("tensorflow_cc", "2"),
                                       TN_LIBRARY_OF("tensorflow", "2"), NULL},
    .packages = (const char *const[]){"tensorflow", NULL},
    .system_libraries = (const char *const[]){TN_LIBRARY_OF("tensorflow", "2"),
                                              TN_LIBRARY_OF("tensorflow_cc", "2"), NULL},
#endif
    .own_symbol = "TF_NewSession",
    .companion = TN_TF_FRAMEWORK,
    .thread_prefix = THREAD_PREFIX,
    .before_open = tn__tf_before_open,
    .start = tn__tf_start,
    .after_fork = tn__tf_after_fork,
    .create = create,
    .run = run,
    .interrupt = interrupt,
    .destroy = destroy,
    .destroy_inherited = destroy_inherited,
};
