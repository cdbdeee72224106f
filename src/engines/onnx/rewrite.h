/* Finds every tensor in a model's protobuf, wherever it is nested, and writes the model again with
 * something else in the place of some. */
#ifndef TN_ONNX_REWRITE_H
#define TN_ONNX_REWRITE_H

#include "base/protobuf.h"
#include "engine/engine.h"

/* Fields of onnx.proto's TensorProto. */
enum { TN_ORT_RAW_DATA = 9, TN_ORT_EXTERNAL_ENTRY = 13, TN_ORT_DATA_LOCATION = 14 };

typedef struct tn_ort_rewrite {
  /* For each tensor whose data is external: puts the fields that are to replace its own. */
  tn_status (*external)(struct tn_ort_rewrite *rewrite, tn_proto tensor, bool of_main_graph);
  tn_error *error;
  uint8_t *out; /* room for the new model; NULL only measures it */
  uint64_t length;
  uint64_t seed; /* unless it is zero, operators that draw with no seed get one made from this */
  bool any_external;
  bool draws; /* an operator draws random numbers */
} tn_ort_rewrite;

/* One pass. `external` may be NULL. */
tn_status tn__ort_rewrite(tn_ort_rewrite *rewrite, tn_bytes model);

void tn__ort_put(tn_ort_rewrite *rewrite, const void *data, size_t bytes);
void tn__ort_put_header(tn_ort_rewrite *rewrite, uint32_t number, uint64_t length);
void tn__ort_put_entry(tn_ort_rewrite *rewrite, tn_proto key, tn_proto value);
/* The value of one of a tensor's external entries; empty if it has none. */
tn_proto tn__ort_entry(tn_proto tensor, const char *key);
bool tn__ort_decimal(tn_proto text, uint64_t *value);

/* Reads a model's file into zeroed pages of its size, but for the data of its large tensors, whose
 * pages are never touched. A damaged model is left for tn__ort_rewrite to refuse. */
bool tn__ort_read_outline(const tn_file *file, uint8_t *pages);

#endif
