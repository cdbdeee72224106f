/* The environment, and the user's folders. */
#ifndef TN_OS_ENV_H
#define TN_OS_ENV_H

#include "os/path.h"

const char *tn__env(const char *name); /* NULL if unset or empty */
/* Safe while other threads read the environment. Each change takes a little memory for good. */
void tn__env_set(const char *name, const char *value);
bool tn__user_cache(char folder[TN_PATH_MAX]);

#endif
