/* Deleting an interpreter in a forked child. Its pools would wait for threads that are not there,
 * so their owners are made to forget them first. All else is then freed in the usual way. */
#ifndef TN_TFLITE_SHARED_INHERITED_H
#define TN_TFLITE_SHARED_INHERITED_H

#include "engines/tflite_shared/inspector.h"

/* The pools of the library's own kernels. XNNPACK's is for each engine to find. */
void tn__tflite_forget_kernel_pools(const tn_inspector *inspector);

#endif
