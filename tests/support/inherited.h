#ifndef TEST_INHERITED_H
#define TEST_INHERITED_H

#include <stdint.h>

/* Loads and runs the workload of this title, and forks. The child disposes the model, and then has
 * to get the right answer from a new one. Gives the percentage of what the model took that left the
 * child, by the system's count. */
int percent_returned_in_child(const char *title, uint32_t threads);

#endif
