/* From files to a session. */
#include <string.h>

#include "engines/tensorflow/model.h"
#include "engines/tensorflow/saved_model.h"

typedef struct {
  tn_tf_model *model;
  const tn_build *build;
  TF_SessionOptions *session_options;
  TF_Buffer run_config;
  TF_Status *status;
  tn_error *error;
} loader;

static tn_status load_op_library(const loader *l, const char *path) {
  TF_Library *library = NULL;
  TN_TRY(TN_TF_CALL(library = tn__tf.LoadLibrary(path, l->status), l->status, TN_NOT_FOUND,
                    "load a library of operators", l->error));
  tn__tf.DeleteLibraryHandle(library); /* the library itself stays */
  /* Guards its statics at exit(). Not before, as TensorFlow must see its operators register. */
  tn__library_open(path, NULL, 0);
  return TN_OK;
}

/* TensorFlow takes a folder, and opens the files in it by their usual names. */
static bool is_in_its_folder(const tn_recipe *recipe) {
  return recipe->file && strcmp(recipe->file, "saved_model.pb") == 0;
}

/* Without this file TensorFlow restores nothing, and the model fails only when it is run. */
static tn_status check_variables(const loader *l, const char *folder, tn_proto meta_graph) {
  char path[TN_PATH_MAX];
  if (tn__tf_has_variables(meta_graph) &&
      tn__path_join(path, folder, "variables/variables.index") &&
      tn__file_kind(path) == TN_FILE_MISSING) {
    return tn__fail(l->error, TN_NOT_FOUND, "%s is missing. Copy the SavedModel's whole folder.",
                    path);
  }
  return TN_OK;
}

static tn_status load_saved_model(const loader *l, tn_proto file, tn_proto *graph_def) {
  static const char *const other_files[] = {"variables/*", "assets/*", "assets/*/*", NULL};
  tn_tf_model *model = l->model;
  tn_source *source = l->build->source;
  if (!is_in_its_folder(source->recipe)) {
    return tn__fail(l->error, TN_INVALID_ARGUMENT,
                    "This is the saved_model.pb of a SavedModel, which TensorFlow reads only under "
                    "that name, beside its variables. Give the path of the SavedModel's folder.");
  }
  tn_tf_names *tags = &model->options.tags;
  tn_proto meta_graph;
  TN_TRY(tn__tf_choose_meta_graph(file, &model->arena, tags, &meta_graph, l->error));
  const char *folder = NULL;
  TN_TRY(tn__source_folder(source, other_files, &folder, l->error));
  TN_TRY(check_variables(l, folder, meta_graph));
  tn__tf_read_signatures(meta_graph, l->build->description);
  tn__tf_read_metadata(meta_graph, l->build->description);
  *graph_def = tn__tf_graph_def(meta_graph);
  TN_TRY(TN_TF_CALL(model->session = tn__tf.LoadSessionFromSavedModel(
                        l->session_options, &l->run_config, folder, tags->items, (int)tags->count,
                        model->graph, NULL, l->status),
                    l->status, TN_BAD_MODEL, "load the SavedModel", l->error));
  return tn__tf_restore_keras(model, meta_graph, &l->run_config, l->status, l->error);
}

static tn_status load_frozen_graph(const loader *l, tn_proto graph_def) {
  tn_tf_model *model = l->model;
  TF_Buffer buffer = {.data = graph_def.at, .length = graph_def.left};
  TF_ImportGraphDefOptions *import = tn__tf.NewImportGraphDefOptions();
  tn_status imported =
      TN_TF_CALL(tn__tf.GraphImportGraphDef(model->graph, &buffer, import, l->status), l->status,
                 TN_BAD_MODEL, "import the graph", l->error);
  tn__tf.DeleteImportGraphDefOptions(import);
  TN_TRY(imported);
  return TN_TF_CALL(model->session = tn__tf.NewSession(model->graph, l->session_options, l->status),
                    l->status, TN_BAD_MODEL, "make a session", l->error);
}

/* A session works on copies of its own, so once it has those, our graph needs no constant's value.
 * From here on, the session takes new operations only through ExtendSession. */
static tn_status drop_constants(const loader *l) {
  TF_Graph *graph = l->model->graph;
  TN_TRY(TN_TF_CALL(tn__tf.ExtendSession(l->model->session, l->status), l->status, TN_BAD_MODEL,
                    "give the graph to a session", l->error));
  TF_Operation *operation = NULL;
  for (size_t at = 0; (operation = tn__tf.GraphNextOperation(graph, &at));) {
    if (strcmp(tn__tf.OperationOpType(operation), "Const") == 0) {
      tn__tf.ClearAttr(graph, operation, "value", l->status);
    }
  }
  return TN_OK;
}

static tn_status run_init(const loader *l, const char *name) {
  TF_Operation *operation = NULL;
  TN_TRY(tn__tf_find_operation(l->model, name, "tensorflow.init", &operation, l->error));
  const TF_Operation *target = operation;
  return TN_TF_CALL(tn__tf.SessionRun(l->model->session, &l->run_config, NULL, NULL, 0, NULL, NULL,
                                      0, &target, 1, NULL, l->status),
                    l->status, TN_ENGINE_FAILED, "run tensorflow.init", l->error);
}

static tn_status load(const loader *l) {
  const tn_tf_options *options = &l->model->options;
  for (size_t i = 0; i < options->op_libraries.count; i++) {
    TN_TRY(load_op_library(l, options->op_libraries.items[i]));
  }
  tn_tf_message config = tn__tf_session_config(options, l->build->threads);
  TN_TRY(TN_TF_CALL(tn__tf.SetConfig(l->session_options, config.data, config.length, l->status),
                    l->status, TN_ENGINE_FAILED, "take the session's options", l->error));
  tn_bytes file;
  TN_TRY(tn__source_model(l->build->source, &file, l->error));
  tn_proto graph_def = tn__proto(file.data, file.bytes);
  /* A session starts its two pools, and then a third that reads the variables into memory.
   * A few more of TensorFlow's threads come and go meanwhile, and take heaps too. */
  uint32_t threads = l->build->threads;
  l->model->heap_count = 2 * threads + tn__tf_inter_threads(options, threads) + 4;
  tn__heap_note_next_threads(l->model->heap_count);
  TN_TRY(l->build->format == TN_FORMAT_SAVED_MODEL ? load_saved_model(l, graph_def, &graph_def)
                                                   : load_frozen_graph(l, graph_def));
  TN_TRY(tn__tf_connect(l->model, graph_def, l->build->description, l->error));
  TN_TRY(drop_constants(l));
  for (size_t i = 0; i < options->inits.count; i++) {
    TN_TRY(run_init(l, options->inits.items[i]));
  }
  return TN_OK;
}

tn_status tn__tf_load(tn_tf_model *model, const tn_build *build, tn_error *error) {
  TN_TRY(tn__tf_read_options(build->options, &model->arena, &model->options, error));
  tn_tf_message run_config = tn__tf_run_config(&model->options, 0);
  model->graph = tn__tf.NewGraph();
  loader l = {.model = model,
              .build = build,
              .session_options = tn__tf.NewSessionOptions(),
              .run_config = tn__tf_buffer(&run_config),
              .status = tn__tf.NewStatus(),
              .error = error};
  tn_status status = load(&l);
  tn__tf.DeleteStatus(l.status);
  tn__tf.DeleteSessionOptions(l.session_options);
  return status;
}
