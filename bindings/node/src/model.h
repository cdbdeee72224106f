/* Loading, describing and steering models. lib/addon.d.ts lists each function's arguments. */
#ifndef TENURE_NODE_MODEL_H
#define TENURE_NODE_MODEL_H

#include "call.h"

/* One runtime's hold on a model. Its finalizer lets go. */
typedef struct handle {
  tn_model model;
  tn_info *info;    /* NULL until needed, and again after dispose */
  uint64_t version; /* of the info that model_renew last described */
  int64_t reported; /* the bytes that the collector has been told of */
} handle;

handle *take_handle(call *c);
/* The signature at the position that the next argument gives. */
const tn_signature *take_signature(call *c, handle *held);

napi_value model_load(call *c);
napi_value model_attach(call *c);
napi_value model_id(call *c);
napi_value model_act(call *c);
napi_value model_refresh(call *c);
napi_value model_renew(call *c);
napi_value model_find_signature(call *c);
napi_value model_find(call *c);
napi_value model_recipe(call *c);
napi_value model_read_packed(call *c);
napi_value model_end_profiling(call *c);

#endif
