/* What support/process.h has only on Windows. */
#ifndef TEST_WINDOWS_PROCESS_H
#define TEST_WINDOWS_PROCESS_H

#include "os/windows/system.h"

DWORD worker_id(void); /* of one of this process's workers, or zero */

#endif
