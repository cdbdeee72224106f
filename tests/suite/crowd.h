/* Threads that keep running whichever `batch` model is current. */
#ifndef TEST_CROWD_H
#define TEST_CROWD_H

#include "suite/suite.h"

void crowd_start(tn_model model, int threads);
/* Waits until the crowd has had another right answer, or a wrong one. */
void crowd_await_answer(void);
/* Disposes the model that the crowd is running, and gives it another once it has been refused. */
void crowd_replace(const tn_load_options *options, uint32_t dispose_flags);
/* Fails unless each call gave the right answer or "Model was disposed!". Returns how many did the
 * latter. */
long crowd_stop(void);

#endif
