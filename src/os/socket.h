/* One end of a socket pair. Nothing here raises a signal. */
#ifndef TN_SOCKET_H
#define TN_SOCKET_H

#include "os/shared.h"

typedef intptr_t tn_socket;

/* Both give the bytes moved: 0 if none could be for now, and -1 once the other end has gone. */

/* `memory`, unless it is TN_NO_SHARED, travels with the first byte. */
ptrdiff_t tn__socket_send(tn_socket socket, const void *data, size_t bytes, tn_shared memory,
                          bool wait);
/* `*memory` is what came along, or TN_NO_SHARED. With NULL, any that comes is dropped. */
ptrdiff_t tn__socket_receive(tn_socket socket, void *into, size_t bytes, tn_shared *memory,
                             bool wait);

#endif
