/* A pin keeps a file's contents within reach once its name is gone. It is a mapping that is never
 * touched, so it takes neither memory nor a descriptor. Where that would keep the file from being
 * replaced, it is a temporary copy. Safe from any thread. */
#ifndef TN_PIN_H
#define TN_PIN_H

#include "base/error.h"
#include "os/reopen.h"

typedef struct tn_pin tn_pin;

/* `*place` stays NULL where the system refuses. It is changed and read only by these calls. */
void tn__pin_set(tn_pin **place, tn_file *file);
void tn__pin_clear(tn_pin **place);
/* A copy, with no name, of whatever the pinned file holds now. */
bool tn__pin_copy(tn_pin *const *place, tn_file *copy);

#endif
