#ifndef TENURE_NODE_RUN_H
#define TENURE_NODE_RUN_H

#include "call.h"

/* run(job, handle, signature, flags, timeout, settings, inputCount, outputCount, ...ios), where
 * each input or output is its position and then a value as values.h lays it out.
 *
 * Job 0 runs here and now, and gives the outputs. Any other is submitted, and gives the id that
 * cancels it. Its result is the outputs, a place for the list of copies, and then a place for each
 * output's parcel. */
napi_value run_model(call *c);
napi_value run_cancel(call *c);

#endif
