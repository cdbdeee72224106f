#ifndef TN_EVENTS_H
#define TN_EVENTS_H

#include "os/os.h"
#include "tenure.h"

/* To the listeners, or nowhere. Any thread; hold no lock of your own. */
void tn__log(tn_log_level level, const char *format, ...) TN_PRINTF(2, 3);
void tn__emit(const tn_event *event);

/* Brackets a user's release or event callback, inside which nothing may wait for a model. */
void tn__callback_enter(void);
void tn__callback_leave(void);
bool tn__in_callback(void);

void tn__listeners_after_fork(void);

#endif
