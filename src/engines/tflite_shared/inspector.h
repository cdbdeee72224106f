/* Neither C API says whether a delegate took any operator, or that an operator is missing before a
 * run reaches it. A delegate may look, so this is one that takes nothing and counts. In passing
 * it mends a detector's kernel. */
#ifndef TN_TFLITE_SHARED_INSPECTOR_H
#define TN_TFLITE_SHARED_INSPECTOR_H

#include "engines/tflite_shared/common.h"
#include "engines/tflite_shared/runtime.h"

typedef struct {
  tfl_delegate delegate; /* to apply after the others; it must outlive the interpreter */
  size_t delegated;      /* kernels of other delegates, in all subgraphs */
  const char *missing;   /* a custom operator that nothing implements; points into the file */
  bool has_own_kernel;   /* one that no delegate took */
  bool has_own_convolution;
  bool has_own_product; /* that, a depthwise one or a fully connected layer */
  /* A context has these two only while a delegate is applied, but they work at any time. */
  tfl_get_plan get_execution_plan;
  tfl_get_node get_node;
  /* By subgraph. They live as long as the interpreter. */
  tfl_context **contexts;
  size_t context_count;
  size_t capacity;
} tn_inspector;

/* Once, with memory from the file's arena. */
tn_status tn__inspector_init(tn_inspector *inspector, tn_tflite_file *file, tn_error *error);
/* Or this, for one that keeps no contexts. */
void tn__inspector_init_counting(tn_inspector *inspector);
/* Before each time that it is applied. */
void tn__inspector_reset(tn_inspector *inspector);

#endif
