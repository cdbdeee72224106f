/* Where the systems spell one thing differently. */
#ifndef TN_OS_DIALECT_H
#define TN_OS_DIALECT_H

#ifdef __APPLE__
#include <crt_externs.h>

#define TN_ENVIRON (*_NSGetEnviron())
#define TN_GETENV(name) (issetugid() ? NULL : getenv(name))
#define TN_CLOCK CLOCK_UPTIME_RAW /* its CLOCK_MONOTONIC is coarse, and goes on in sleep */
#define TN_ROUGH_CLOCK TN_CLOCK
#define TN_WRITTEN st_mtimespec
#define TN_CHANGED st_ctimespec
#define TN_HOME_CACHE "Library/Caches"
#else
#define TN_ENVIRON environ
#ifdef TN_ANDROID
#define TN_GETENV getenv
#else
#define TN_GETENV secure_getenv
#endif
#define TN_CLOCK CLOCK_MONOTONIC
#define TN_ROUGH_CLOCK CLOCK_MONOTONIC_COARSE
#define TN_WRITTEN st_mtim
#define TN_CHANGED st_ctim
#define TN_HOME_CACHE ".cache"
#endif

#endif
