/* The LiteRT library and its one environment. */
#ifndef TN_LITERT_LIBRARY_H
#define TN_LITERT_LIBRARY_H

#include "engines/litert/api.h"
#include "engines/tflite_shared/base.h"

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
  lrt_wrapper *xnnpack; /* ours, so that it can be applied in stages */
} tn_compilation;

typedef struct {
  uint32_t threads;
  tn_tflite_base *xnnpack; /* whom to apply it for; NULL for the built-in kernels alone */
  tfl_delegate *watcher;   /* applied last; may be NULL */
} tn_compile_options;

/* Leaves `compiled` NULL if LiteRT refuses the model, for it gives no reason. Call
 * tn__litert_discard whatever happens. */
tn_status tn__litert_compile(tn_bytes bytes, tn_compile_options options, tn_compilation *result,
                             tn_error *error);
void tn__litert_discard(tn_compilation *compilation);
/* In a forked child: makes XNNPACK safe to discard, though its threads are gone. */
void tn__litert_forget_xnnpack_pool(tn_compilation *compilation, uint32_t threads);

/* The error for a file that LiteRT would not compile, which names the operator if one is why. */
tn_status tn__litert_refusal(const tn_tflite_file *file, tn_error *error);

#endif
