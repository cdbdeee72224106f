/* An image too small for a model's convolutions and pools leaves a tensor with no rows or columns.
 * Older libraries then divide by zero, and their XNNPACK writes past the tensor. */
#ifndef TN_TFLITE_WINDOWS_H
#define TN_TFLITE_WINDOWS_H

#include "engines/tflite/runtime.h"

enum { TN_FIRST_SAFE_WITH_EMPTY_IMAGES = 23 }; /* the minor version */

/* To apply before any other. It takes no operator, and makes those fail to prepare instead. */
extern tfl_delegate tn__tflite_window_guard;

#endif
