/* Loads, runs and actions on the pool's threads. */
#ifndef TN_SUBMIT_H
#define TN_SUBMIT_H

void tn__loads_after_fork(void);

#endif
