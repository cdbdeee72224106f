/* What a fork needs, before it and on both sides of it. */
#ifndef TN_FORK_H
#define TN_FORK_H

void tn__watch_forks(void); /* once */

#endif
