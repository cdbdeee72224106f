/* Everything that differs between systems. A port implements these headers, with reopen.h,
 * sleeper.h and exit.h, in folders that cmake/system.cmake picks. Isolation adds child.h, shared.h
 * and socket.h.
 */
#ifndef TN_OS_OS_H
#define TN_OS_OS_H

#include "os/alloc.h"
#include "os/env.h"
#include "os/fault.h"
#include "os/file.h"
#include "os/heap.h"
#include "os/library.h"
#include "os/mutex.h"
#include "os/pages.h"
#include "os/path.h"
#include "os/resources.h"
#include "os/tally.h"
#include "os/thread.h"
#include "os/wait.h"

#endif
