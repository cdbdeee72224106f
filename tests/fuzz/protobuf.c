/* Everything that walks protobuf: recognising a format, recipes, ONNX's external data, and
 * TensorFlow's signatures and graphs. */
#include <stdlib.h>

#include "engines/onnx/external.h"
#include "engines/tensorflow/effects.h"
#include "engines/tensorflow/saved_model.h"
#include "source/format.h"

static void read_recipe(const uint8_t *data, size_t size) {
  tn_recipe recipe;
  tn_load_options options = {.size = sizeof options, .recipe = data, .recipe_bytes = size};
  tn__recipe_init(&recipe, &options, NULL);
  tn__recipe_free(&recipe);
}

static void read_onnx(tn_bytes model) {
  tn_recipe recipe = {.folder = getenv("FUZZ_FOLDER")};
  tn_source source = {.recipe = &recipe};
  tn_ort_external external = {0};
  tn__ort_external_read(&external, &source, model, true, NULL);
  tn__ort_external_free(&external);
  tn__source_close(&source);
  tn__recipe_free(&recipe);
}

static void walk_graph(tn_arena *arena, tn_proto graph) {
  tn_tf_walk *walk = tn__tf_walk_new(arena, graph);
  tn_proto name = tn__proto_get(tn__proto_get(graph, 1).bytes, 1).bytes;
  if (walk) {
    tn__tf_walk_need(walk, tn__arena_text(arena, (const char *)name.at, name.left), NULL);
    tn__tf_walk_need(walk, "StatefulPartitionedCall:0", NULL);
  }
}

static void read_tensorflow(tn_proto file) {
  tn_description description = {0};
  tn_tf_names tags = {0};
  tn_proto meta_graph;
  if (tn__tf_choose_meta_graph(file, &description.arena, &tags, &meta_graph, NULL) == TN_OK) {
    tn__tf_has_variables(meta_graph);
    tn__tf_read_signatures(meta_graph, &description);
    tn__tf_read_metadata(meta_graph, &description);
    walk_graph(&description.arena, tn__tf_graph_def(meta_graph));
  }
  walk_graph(&description.arena, file);
  tn__arena_free(&description.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  tn_format format;
  tn_error error;
  /* The walk asks the library which operators it has. */
  if (tn_engine_start("tensorflow", NULL, NULL, &error) != TN_OK) {
    abort();
  }
  tn__format_of((tn_bytes){data, size}, "fuzz", &format, &error);
  read_recipe(data, size);
  read_onnx((tn_bytes){data, size});
  read_tensorflow(tn__proto(data, size));
  return 0;
}
