/* The peers of the C benchmark: each engine's own C API, called as a careful user would call it,
 * with the engine's defaults, and reusing all that it can from one run to the next. */
#ifndef RAW_H
#define RAW_H

#include "tenure.h" /* for tn_dtype alone */

typedef struct {
  const char *name; /* as tenure reports it; inputs come in the engine's raw order */
  tn_dtype dtype;
  uint32_t rank;
  const int64_t *shape;
  void *data; /* 64-byte aligned and padded; stays valid until `close` */
  size_t bytes;
} raw_input;

/* A failure prints its cause and exits. */
typedef struct {
  /* `library` is the file itself, as tn_engine_info gives it. Does not run the model. */
  void *(*open)(const char *library, const char *model, uint32_t threads, const raw_input *inputs,
                size_t input_count);
  /* Feeds those inputs and computes every output. */
  void (*run)(void *handle);
  /* Makes every release call, and nothing more. */
  void (*close)(void *handle);
} raw_engine;

extern const raw_engine raw_onnx, raw_tflite, raw_litert, raw_tensorflow;

/* For a model whose outputs are its next inputs: so many runs, from the inputs that it was given.
 */
void raw_onnx_feed_back(void *handle, int runs);

#endif
