/* What an engine says of a model that it has loaded. */
#ifndef TN_DESCRIPTION_H
#define TN_DESCRIPTION_H

#include "base/arena.h"
#include "tenure.h"

/* Inputs and outputs in the engine's raw order, which is what tn_call's indices refer to. In each
 * tn_spec the core fills in `type`, and a `tensor_name` or `dim_names` left NULL. */
typedef struct {
  const char *key;
  tn_spec *inputs;
  size_t input_count;
  tn_spec *outputs;
  size_t output_count;
  bool keyed;          /* the names are a signature's keys, so TN_ORDER_NAME sorts them */
  size_t weight_count; /* optional inputs that are fed only by name; they follow in `inputs` */
} tn_raw_signature;

/* How an instance stands with the cache. The core fills it in. */
typedef struct {
  bool prepared;
  bool could_be;
  bool wanted;     /* it is worth preparing unasked */
  const char *why; /* it is not prepared */
} tn_cache_use;

/* Everything here lives in `arena`, or is static. The core checks `arena.failed`. */
typedef struct {
  tn_arena arena;
  tn_raw_signature *signatures; /* at least one */
  size_t signature_count;
  tn_metadata *metadata;
  size_t metadata_count;
  const char **delegates; /* only those in use */
  size_t delegate_count;
  const char *engine; /* these two only where another engine does the work */
  const char *engine_version;
  const char *shape_advice; /* NULL, or a sentence for the error about an input's wrong shape */
  /* The core checks an input's dtype, but not its shape: of any input; or of a scalar and a
   * sequence's items. A flat list still takes the declared shape. */
  bool any_input_shape;
  bool any_scalar_or_item_shape;
  bool stateful;
  bool parallel;    /* `run` may be entered by several threads at once */
  bool keeps_files; /* the instance goes on reading what the source gave it */
  bool drifts;      /* not stateful, but a new instance would start again, as random numbers do */
  /* ESTIMATED: its scratch is in the C heap, where the core counts it, and a run is checked once it
   * has ended. COUNTED: the engine asks for its scratch and records it, and what it has in the heap
   * is weights. MEASURED: the engine records everything, and it is in another process. */
  tn_basis basis;
  tn_cache_use cache;
} tn_description;

#endif
