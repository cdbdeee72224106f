/* The core's descriptions as plain JavaScript data, in the shapes that index.d.ts declares. */
#ifndef TENURE_NODE_DESCRIBE_H
#define TENURE_NODE_DESCRIBE_H

#include "call.h"

napi_value make_description(call *c, const tn_info *info);

napi_value describe_model(call *c);
napi_value describe_stats(call *c);
napi_value describe_metrics(call *c);
napi_value describe_memory(call *c);
napi_value describe_engine(call *c);

#endif
