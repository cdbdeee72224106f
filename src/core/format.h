#ifndef TN_FORMAT_H
#define TN_FORMAT_H

#include "engines/engine.h"

/* Recognises a model by its content. Anything else gets TN_BAD_MODEL, and is told what it is. */
tn_status tn__format_of(tn_bytes file, const char *name, tn_format *format, tn_error *error);
const char *tn__format_title(tn_format format); /* "an ONNX model" */

#endif
