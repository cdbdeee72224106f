/* The LiteRT library and its one environment. */
#ifndef TN_LITERT_LIBRARY_H
#define TN_LITERT_LIBRARY_H

#include "engines/litert/api.h"
#include "engines/tflite_shared/inspector.h"

/* Written once, by tn__litert_start. */
extern lrt_calls tn__lrt;
extern char tn__litert_title[];

tn_status tn__litert_start(const tn_symbols *symbols, tn_library *library, tn_error *error);
void tn__litert_stop(void);

/* What one build leaves. Zero means none. */
typedef struct {
  lrt_model *model;
  lrt_options *options;
  lrt_compiled *compiled;
} tn_compilation;

/* Leaves `compiled` NULL if LiteRT refuses the model, for it gives no reason. `watcher`, which may
 * be NULL, is applied after XNNPACK. Call tn__litert_discard whatever happens. */
tn_status tn__litert_compile(tn_bytes bytes, uint32_t threads, bool xnnpack, tfl_delegate *watcher,
                             tn_compilation *result, tn_error *error);
void tn__litert_discard(tn_compilation *compilation);

/* The error for a file that LiteRT would not compile, which names the operator if one is why. */
tn_status tn__litert_refusal(const tn_tflite_file *file, tn_error *error);

#endif
