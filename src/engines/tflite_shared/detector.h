/* The kernel that picks a detector's boxes writes only as many as it finds. The rest of each output
 * would hold whatever was last in that memory. */
#ifndef TN_TFLITE_SHARED_DETECTOR_H
#define TN_TFLITE_SHARED_DETECTOR_H

#include "engines/tflite_shared/runtime.h"

/* If `kernel`, a node's own copy, is that one, makes it zero its outputs first. */
void tn__detector_mend(tfl_registration *kernel);

#endif
