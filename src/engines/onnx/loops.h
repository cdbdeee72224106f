/* Knows whether a thread is doing its share of one of the engine's parallel loops.
 *
 * The thread that calls a run leads each loop, and the pool's threads work on its stack meanwhile,
 * so an exception must not leave a loop. The engine has no call that tells. So a loop of our own is
 * run once, to learn which of the engine's functions lie between an operator and a loop's body, and
 * later a stack is searched for those. */
#ifndef TN_ONNX_LOOPS_H
#define TN_ONNX_LOOPS_H

#include "engines/onnx/library.h"

void tn__ort_loops_start(const tn_symbols *symbols);
/* Before a session that has a pool is made. Fails only where trying again could help. */
tn_status tn__ort_loops_learn(tn_error *error);
/* After that. Also true wherever it cannot be told. Takes microseconds, and allocates nothing. */
bool tn__ort_may_be_in_loop(void);

#endif
