/* Keeping the state in variable tensors, which only the classic engine loads. */
#ifndef TN_TFLITE_VARIABLES_H
#define TN_TFLITE_VARIABLES_H

#include "engines/tflite_shared/inspector.h"

/* Allocating tensors clears the variable ones, so a resize goes between saving and restoring. */
typedef struct tn_saved_variable tn_saved_variable;
tn_status tn__variables_save(const tn_inspector *inspector, tn_saved_variable **saved,
                             tn_error *error);
/* TN_STATEFUL, with nothing restored, if one's size has changed. These two take NULL too. */
tn_status tn__variables_restore(const tn_saved_variable *saved, tn_error *error);
void tn__variables_free(tn_saved_variable **saved);

#endif
