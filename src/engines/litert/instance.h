/* A model on LiteRT. */
#ifndef TN_LITERT_INSTANCE_H
#define TN_LITERT_INSTANCE_H

#include "engines/litert/library.h"

typedef struct {
  void *temporary;                             /* a copy, for this run alone */
  char spare[256 + TN_ALIGNMENT + TN_PADDING]; /* saves allocating a small one */
} tn_input_room;

/* The true fields of an output's tensor, while a run has put others in their place. */
typedef struct {
  void *own_data; /* NULL unless the result's memory is lent to it */
  void *data;
  int type;
  int allocation_type;
} tn_output_note;

typedef struct {
  tfl_context *context;    /* of the subgraph */
  tn_input_room *inputs;   /* by slot */
  tn_output_note *outputs; /* the same */
  lrt_buffer **buffers;    /* NULL for each input, then the empty buffer for each output */
  bool allocated;          /* for the shapes that its inputs now have */
  bool all_xnnpack;        /* no other kernel runs in it */
  uint64_t admitted;
} tn_graph;

typedef struct {
  tn_tflite_base base;
  tn_compilation made; /* zero after a trim */
  tfl_delegate watcher;
  lrt_buffer *empty;
  tn_graph *graphs;           /* by subgraph; those that no signature runs have no slots */
  const tn_delegate *xnnpack; /* NULL if it is not wanted, or has failed at load */
  const tn_call *call;        /* the one in progress */
  bool hiding;                /* its outputs, since it has not reached its first operator */
} tn_litert;

/* An error with the engine's own words. */
tn_status tn__litert_failure(tn_litert *t, const char *doing, tn_error *error);

/* Runs a graph that is allocated for the call's shapes. */
tn_status tn__litert_invoke(tn_litert *t, tn_call *call, tn_error *error);
/* LiteRT calls this before each operator, to ask whether to stop. */
bool tn__litert_before_operator(void *instance);
/* Makes the inputs ours to place, and the outputs the interpreter's. Before each allocation. */
void tn__litert_claim(tn_graph *graph, const tn_tflite_entry *entry);
/* The buffer that stands for every output. */
tn_status tn__litert_empty_buffer(lrt_buffer **buffer, tn_error *error);

#endif
