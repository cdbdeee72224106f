#ifndef TENURE_NODE_WINDOWS_HOST_H
#define TENURE_NODE_WINDOWS_HOST_H

#include <stdbool.h>

/* Makes Node-API callable, from the module that holds the address `caller`, and keeps the addon
 * loaded for ever. From any thread. */
bool host_join(void *caller);

#endif
