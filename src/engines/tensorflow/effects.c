#include "engines/tensorflow/effects.h"

#include <stdlib.h>
#include <string.h>

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1 };
enum { FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3 };
enum { NAME = 1, NODE_OP = 2, NODE_INPUT = 3, NODE_ATTR = 5, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { ATTR_LIST = 1, ATTR_TYPE = 6, ATTR_FUNCTION = 10, LIST_FUNCTION = 9 };
enum { OP_INPUT = 2, ARG_TYPE = 3, ARG_IS_REF = 16 };

/* A node of the graph, or a function. */
typedef struct part {
  tn_proto name;
  tn_proto body;
  bool is_function;
  bool fed;
  bool needed;
  struct part *next_waiting;
} part;

typedef struct {
  part *items; /* sorted by name */
  size_t count;
} part_list;

typedef struct known_op {
  struct known_op *next;
  const char *name;
} known_op;

struct tn_tf_walk {
  tn_arena *arena;
  part_list nodes;
  part_list functions;
  part *waiting;
  known_op *known_ops;
  tn_tf_effects effects;
};

/* Each list holds the starts of operators' names. */

/* Whatever else is given a variable, a table or another resource is taken to write it. */
static const char *const readers[] = {
    "ReadVariableOp", "_ReadVariablesOp", "ResourceGather", "VariableShape", "VarIsInitialized",
    "IsVariableInitialized", "DisableCopyOnRead", "LookupTableFind", "LookupTableSize",
    "LookupTableExport", "RefIdentity", "RefSwitch", "RefEnter", "RefExit", "RefMerge",
    "RefNextIteration", "RefSelect", "Sentencepiece", "SimpleMLInference",
    /* These resources last for one run. */
    "TensorArray", "Stack", NULL};
/* These keep a tensor for a later run, without being given a resource. */
static const char *const keepers[] = {"Stage", "MapStage", "OrderedMapStage", "GetSessionHandle",
                                      NULL};
static const char *const endless[] = {"While",
                                      "StatelessWhile",
                                      "NextIteration",
                                      "RefNextIteration",
                                      "For",
                                      "QueueDequeue",
                                      "QueueEnqueue",
                                      "BarrierTake",
                                      "MutexLock",
                                      "IteratorGetNext",
                                      "ReduceDataset",
                                      "ReaderRead",
                                      "AccumulatorTake",
                                      "ResourceAccumulatorTake",
                                      "SparseAccumulatorTake",
                                      NULL};
static const char *const input_writers[] = {"Inplace", NULL};
static const char *const slicers[] = {"Slice", "StridedSlice", "Split", "Unpack", NULL};

static bool is_among(tn_proto op, const char *const *starts) {
  for (; *starts; starts++) {
    if (op.left >= strlen(*starts) && memcmp(op.at, *starts, strlen(*starts)) == 0) {
      return true;
    }
  }
  return false;
}

/* ---- Finding parts by name --------------------------------------------------------------------
 */

static int compare_names(const void *first, const void *second) {
  tn_proto a = ((const part *)first)->name;
  tn_proto b = ((const part *)second)->name;
  if (a.left != b.left || a.left == 0) {
    return (a.left > b.left) - (a.left < b.left);
  }
  return memcmp(a.at, b.at, a.left);
}

static part_list list_parts(tn_arena *arena, tn_proto message, uint32_t number, bool functions) {
  part_list list = {tn__arena_alloc(arena, tn__proto_count(message, number) + 1, sizeof(part)), 0};
  if (!list.items) {
    return list;
  }
  for (tn_field field; tn__proto_next(&message, &field);) {
    if (field.number == number) {
      tn_proto named =
          functions ? tn__proto_get(field.bytes, FUNCTION_SIGNATURE).bytes : field.bytes;
      list.items[list.count++] = (part){
          .name = tn__proto_get(named, NAME).bytes, .body = field.bytes, .is_function = functions};
    }
  }
  qsort(list.items, list.count, sizeof(part), compare_names);
  return list;
}

static part *find(const part_list *list, tn_proto name) {
  part key = {.name = name};
  return bsearch(&key, list->items, list->count, sizeof key, compare_names);
}

/* From "node", "node:1" or "^node". */
static part *find_node(const tn_tf_walk *walk, tn_proto name) {
  if (name.left == 0) {
    return NULL;
  }
  const uint8_t *start = name.at + (name.at[0] == '^');
  const uint8_t *colon = memchr(name.at, ':', name.left);
  const uint8_t *end = colon ? colon : name.at + name.left;
  return find(&walk->nodes, tn__proto(start, (size_t)(end - start)));
}

static part *node_named(const tn_tf_walk *walk, const char *name) {
  return find_node(walk, tn__proto(name, strlen(name)));
}

/* ---- Visiting them ----------------------------------------------------------------------------
 */

static void need(tn_tf_walk *walk, part *needed) {
  if (needed && !needed->needed) {
    needed->needed = true;
    needed->next_waiting = walk->waiting;
    walk->waiting = needed;
  }
}

static bool takes_a_resource(tn_proto definition) {
  for (tn_field field; tn__proto_next(&definition, &field);) {
    if (field.number == OP_INPUT &&
        (tn__proto_get(field.bytes, ARG_IS_REF).integer ||
         tn__proto_get(field.bytes, ARG_TYPE).integer == TN_TF_RESOURCE)) {
      return true;
    }
  }
  return false;
}

/* Asks TensorFlow about each operator once. */
static tn_status visit_op(tn_tf_walk *walk, tn_proto op, tn_error *error) {
  for (known_op *known = walk->known_ops; known; known = known->next) {
    if (tn__proto_is(op, known->name)) {
      return TN_OK;
    }
  }
  known_op *known = tn__arena_alloc(walk->arena, 1, sizeof *known);
  const char *name = tn__arena_text(walk->arena, (const char *)op.at, op.left);
  if (!known || walk->arena->failed) {
    return tn__no_memory(error);
  }
  *known = (known_op){.next = walk->known_ops, .name = name};
  walk->known_ops = known;

  TF_Status *status = tn__tf.NewStatus();
  TF_Graph *empty = tn__tf.NewGraph();
  TF_Buffer *definition = tn__tf.NewBuffer();
  tn__tf.GraphGetOpDef(empty, name, definition, status);
  tn_status found = tn__tf_check(status, TN_UNSUPPORTED, "find an operator", error);
  walk->effects.may_not_end |= is_among(op, endless);
  walk->effects.writes_inputs |= is_among(op, input_writers);
  walk->effects.writes_state |= is_among(op, keepers);
  walk->effects.writes_state |=
      takes_a_resource(tn__proto(definition->data, definition->length)) && !is_among(op, readers);
  tn__tf.DeleteBuffer(definition);
  tn__tf.DeleteGraph(empty);
  tn__tf.DeleteStatus(status);
  return found;
}

static void need_functions(tn_tf_walk *walk, tn_proto message, uint32_t number) {
  for (tn_field field; tn__proto_next(&message, &field);) {
    if (field.number == number) {
      need(walk, find(&walk->functions, tn__proto_get(field.bytes, NAME).bytes));
    }
  }
}

static void visit_attribute(tn_tf_walk *walk, tn_proto op, tn_proto entry) {
  tn_proto value = tn__proto_get(entry, ENTRY_VALUE).bytes;
  need_functions(walk, value, ATTR_FUNCTION);
  need_functions(walk, tn__proto_get(value, ATTR_LIST).bytes, LIST_FUNCTION);
  tn_proto key = tn__proto_get(entry, ENTRY_KEY).bytes;
  if ((tn__proto_is(key, "T") && is_among(op, slicers)) ||
      (tn__proto_is(key, "type") && tn__proto_is(op, "Bitcast"))) {
    walk->effects.sliced_types |= 1ULL << (tn__proto_get(value, ATTR_TYPE).integer % 64);
  }
}

static tn_status visit_node(tn_tf_walk *walk, tn_proto node, bool in_function, tn_error *error) {
  tn_proto op = tn__proto_get(node, NODE_OP).bytes;
  for (tn_field field; tn__proto_next(&node, &field);) {
    if (field.number == NODE_ATTR) {
      visit_attribute(walk, op, field.bytes);
    } else if (field.number == NODE_INPUT && !in_function) {
      need(walk, find_node(walk, field.bytes));
    }
  }
  part *called = find(&walk->functions, op);
  need(walk, called);
  return called ? TN_OK : visit_op(walk, op, error);
}

static tn_status visit(tn_tf_walk *walk, const part *visited, tn_error *error) {
  if (!visited->is_function) {
    return visited->fed ? TN_OK : visit_node(walk, visited->body, false, error);
  }
  tn_proto function = visited->body;
  for (tn_field field; tn__proto_next(&function, &field);) {
    if (field.number == FUNCTION_NODE) {
      TN_TRY(visit_node(walk, field.bytes, true, error));
    }
  }
  return TN_OK;
}

tn_tf_walk *tn__tf_walk_new(tn_arena *arena, tn_proto graph_def) {
  tn_tf_walk *walk = tn__arena_alloc(arena, 1, sizeof *walk);
  if (!walk) {
    return NULL;
  }
  walk->arena = arena;
  walk->nodes = list_parts(arena, graph_def, GRAPH_NODE, false);
  walk->functions =
      list_parts(arena, tn__proto_get(graph_def, GRAPH_LIBRARY).bytes, LIBRARY_FUNCTION, true);
  return arena->failed ? NULL : walk;
}

void tn__tf_walk_feed(tn_tf_walk *walk, const char *name) {
  part *node = node_named(walk, name);
  if (node) {
    node->fed = true;
  }
}

tn_status tn__tf_walk_need(tn_tf_walk *walk, const char *name, tn_error *error) {
  need(walk, node_named(walk, name));
  while (walk->waiting) {
    part *next = walk->waiting;
    walk->waiting = next->next_waiting;
    TN_TRY(visit(walk, next, error));
  }
  return TN_OK;
}

bool tn__tf_walk_needed(const tn_tf_walk *walk, const char *name) {
  const part *node = node_named(walk, name);
  return node && node->needed;
}

tn_tf_effects tn__tf_walk_effects(const tn_tf_walk *walk) { return walk->effects; }
