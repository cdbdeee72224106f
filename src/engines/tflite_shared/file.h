/* Reading a .tflite file, for both of the engines that run one. */
#ifndef TN_TFLITE_SHARED_FILE_H
#define TN_TFLITE_SHARED_FILE_H

#include "engine/engine.h"
#include "engines/tflite_shared/schema.h"

/* One input or output of a signature. Names point into the file. */
typedef struct {
  const char *name;
  uint32_t tensor; /* in the subgraph */
  uint32_t slot;   /* among the subgraph's inputs, or its outputs */
  tn_dtype dtype;
} tn_tflite_port;

/* In the same order as the description's signatures, and so are their ports. */
typedef struct {
  const char *key;
  uint32_t index; /* among the file's signatures */
  uint32_t subgraph;
  tn_tflite_port *inputs; /* one for each slot */
  size_t input_count;
  tn_tflite_port *outputs;
  size_t output_count;
  const tn_tflite_port *slots; /* the subgraph's outputs, where a tensor may come twice */
  size_t slot_count;
  bool resizable;
  bool found_by_name; /* every slot is, in the signature or else by its tensor's own name */
} tn_tflite_entry;

typedef struct {
  tn_arena arena;
  tn_bytes bytes;
  tn_tflite_entry *entries;
  size_t entry_count;
  size_t subgraph_count;
  uint64_t largest_tensor; /* bytes, at the shapes in the file, constants aside */
  uint64_t build_bytes;    /* an estimate of an interpreter's records, and copies of weights */
  uint64_t record_bytes;   /* the part of that which is records */
  uint64_t packed_bytes;   /* and which XNNPACK packs */
  uint64_t table_bytes;    /* beside it, XNNPACK's pointers to the pixels that each window reads */
  bool stateful;
  bool draws;                  /* random numbers */
  bool may_transpose;          /* a convolution, which a custom operator may do too */
  bool calls_a_signature;      /* an operator runs a subgraph that a run can start at too */
  bool resizes_variable;       /* it assigns one a value whose size the file does not fix */
  bool any_input_shape;        /* the setting tflite.resize */
  bool breaks_at_resize;       /* in this library, so new shapes need a new interpreter */
  const char *against_xnnpack; /* why it must be kept from this model, or NULL */
  const char *rare_feature;    /* one that LiteRT's loader refuses; NULL if there is none */
} tn_tflite_file;

/* Takes any bytes at all, and refuses those that are not a sound model. Fills in the signatures,
 * metadata and `stateful` of a zeroed description. Free both arenas, after a failure too. */
tn_status tn__tflite_read(tn_bytes bytes, tn_tflite_file *file, tn_description *description,
                          tn_error *error);

/* The first part of that: checks everything that the engines' loaders take on trust, marking the
 * flatbuffer if it is damaged, and fills in the file's flags. */
tn_status tn__tflite_verify(tn_table model, tn_tflite_file *file, tn_error *error);

/* Calls `check` for each operator of a file that has been read, until one fails. */
typedef tn_status (*tn_operator_check)(tn_tflite_file *file, int32_t builtin, tn_table op,
                                       tn_vector tensors, tn_error *error);
tn_status tn__tflite_check_operators(tn_tflite_file *file, tn_operator_check check,
                                     tn_error *error);

/* An estimate of the most memory that a signature's tensors need at one time, for its `inputs`, or
 * with NULL for the shapes in the file. */
tn_status tn__tflite_scratch(const tn_tflite_file *file, size_t signature, const tn_feed *inputs,
                             uint64_t *bytes, tn_error *error);
/* Fills in the file's `build_bytes`, its parts, and `table_bytes`. */
void tn__tflite_estimate_build(tn_tflite_file *file);
/* An estimate of the multiplications in each of a signature's operators, for its `inputs`, or with
 * NULL for the shapes in the file. The caller frees `*work`. */
tn_status tn__tflite_work(const tn_tflite_file *file, size_t signature, const tn_feed *inputs,
                          double **work, size_t *count, tn_error *error);

#endif
