/* Keeps the library from two crashes that sound models can meet. An image too small for a model's
 * convolutions and pools leaves a tensor with no rows or columns, on which older libraries divide
 * by zero or write out of bounds. And the converter gives a tensor of zeros a subnormal scale,
 * which reads as 0 during a run, so that an operator which is prepared then aborts. */
#ifndef TN_TFLITE_CRASH_GUARD_H
#define TN_TFLITE_CRASH_GUARD_H

#include "engines/tflite/api.h"

/* To apply before any other delegate. It takes no operator. */
extern tfl_delegate tn__tflite_crash_guard;

#endif
