#ifndef CLI_WINDOWS_START_H
#define CLI_WINDOWS_START_H

#include "os/windows/system.h"
#include "system.h"

/* `program` is a full path. With NULL, `folder` and `input` are our own. */
outcome start_and_wait(const char *program, const wchar_t *line, const char *folder, HANDLE input,
                       shown show);

#endif
