#ifndef TN_OS_SOCKET_PAIR_H
#define TN_OS_SOCKET_PAIR_H

#include "os/common.h"

/* The first end is the parent's, which never sends with `wait`. Fails with errno. */
bool tn__socket_pair(int ends[2]);

#endif
