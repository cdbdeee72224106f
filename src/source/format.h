#ifndef TN_FORMAT_H
#define TN_FORMAT_H

#include "base/error.h"
#include "source/source.h"

typedef enum {
  TN_FORMAT_ONNX = 1,
  TN_FORMAT_ORT = 2, /* ONNX Runtime's own flatbuffer */
  TN_FORMAT_TFLITE = 4,
  TN_FORMAT_SAVED_MODEL = 8,
  TN_FORMAT_FROZEN_GRAPH = 16
} tn_format;

/* Recognises a model by its content. Anything else gets TN_BAD_MODEL, and is told what it is. */
tn_status tn__format_of(tn_bytes file, const char *name, tn_format *format, tn_error *error);

/* The same for a source, of which it reads as little as it can. */
tn_status tn__format_of_source(tn_source *source, tn_format *format, tn_error *error);

/* Only a flatbuffer can be larger than this. Refuses any other such file, from its start alone. */
#define TN_LARGEST_PROTOBUF INT32_MAX
tn_status tn__format_check_huge(tn_bytes start, const char *name, tn_error *error);

const char *tn__format_title(tn_format format); /* "an ONNX model" */

#endif
