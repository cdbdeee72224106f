/* A prepared model's files: the graph as the engine has optimized it, its weights both plain and
 * packed, and our notes. The engine maps the weights, which it does only for a model that it reads
 * by path. At each load it packs every weight again, and takes the file's copy if that has the same
 * hash, so one that was packed for another processor is never used. */
#ifndef TN_ONNX_PREPARED_H
#define TN_ONNX_PREPARED_H

#include "engines/onnx/library.h"

/* What the original graph tells, and the optimized one no longer does. */
typedef struct {
  bool steady;       /* see steady.h */
  bool draws;        /* random numbers */
  uint32_t mappings; /* that the engine makes of a prepared one */
} tn_ort_traits;

const char *tn__onnx_why_unprepared(const tn_build *build, tn_writer *key);

/* Has a session that is made with these options save itself in `folder`. */
tn_status tn__ort_prepared_save(const char *folder, OrtSessionOptions *options, tn_error *error);
/* Turns what it saved into the prepared files. */
tn_status tn__ort_prepared_finish(const char *folder, tn_ort_traits traits, tn_error *error);
/* `path` receives the model for the engine to read. Close the traits once the session is gone, or
 * has failed. */
tn_status tn__ort_prepared_open(const char *folder, char path[TN_PATH_MAX], tn_ort_traits *traits,
                                tn_error *error);
void tn__ort_prepared_close(const tn_ort_traits *traits);
/* For an engine that is to have the graph in memory. */
tn_status tn__ort_prepared_graph(tn_source *source, tn_bytes *graph, tn_error *error);

#endif
