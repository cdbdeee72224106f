/* A model on LiteRT. */
#ifndef TN_LITERT_INSTANCE_H
#define TN_LITERT_INSTANCE_H

#include "engines/litert/library.h"

/* One of a subgraph's inputs or outputs, as LiteRT is given it. */
typedef struct {
  /* The memory last lent, or NULL. Its buffer is kept while it describes what the next run has. */
  const void *address;
  size_t bytes;
  void *temporary;   /* for this run alone */
  tfl_tensor hidden; /* the true fields of an output that is disguised */
  bool disguised;
  bool lent; /* an output that the engine writes straight into the result */
  char spare[256 + TN_ALIGNMENT + TN_PADDING]; /* saves allocating a small temporary */
} tn_binding;

typedef struct {
  tfl_context *context; /* of the subgraph */
  tn_binding *bindings; /* inputs, then outputs, by slot */
  lrt_buffer **buffers; /* the same */
  bool allocated;       /* for the shapes that its inputs now have */
  bool dynamic;         /* some size is known only during a run */
  uint64_t admitted;
} tn_graph;

typedef struct {
  tn_tflite_file file;
  tn_tflite_account account;
  uint32_t threads;
  tn_compilation made; /* zero after a trim */
  tn_census census;
  tfl_delegate watcher;
  tn_graph *graphs;           /* by subgraph; those that no signature runs have no bindings */
  const tn_delegate *xnnpack; /* NULL if it is not wanted, or has failed at load */
  bool degraded;              /* its shapes cost it XNNPACK, which other shapes may not */
  bool holds_state;           /* so the compiled model must stay */
  const tn_call *call;        /* the one in progress */
  bool begun;                 /* it has reached its first operator */
} tn_litert;

/* An error with the engine's own words. */
tn_status tn__litert_failure(tn_litert *t, const char *doing, tn_error *error);

/* Runs a graph that is allocated for the call's shapes. */
tn_status tn__litert_invoke(tn_litert *t, tn_call *call, tn_error *error);
/* LiteRT calls this before each operator, to ask whether to stop. */
bool tn__litert_before_operator(void *instance);
/* Forgets the buffers of earlier runs. */
void tn__litert_unbind(tn_graph *graph, const tn_tflite_entry *entry);

#endif
