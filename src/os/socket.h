/* One end of a socket pair. Nothing here raises a signal. */
#ifndef TN_SOCKET_H
#define TN_SOCKET_H

#include "os/os.h"

/* Both give the bytes moved: 0 if none could be for now, and -1 once the other end has gone. */

/* `descriptor`, unless it is -1, travels with the first byte. */
ptrdiff_t tn__socket_send(int socket, const void *data, size_t bytes, int descriptor, bool wait);
/* `*descriptor` is one that came along, or -1. With NULL, any that comes is dropped. */
ptrdiff_t tn__socket_receive(int socket, void *into, size_t bytes, int *descriptor, bool wait);

#endif
