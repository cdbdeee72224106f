/* Paths: the only place where they are put together or taken apart. A relative path that tenure or
 * a model spells out has "/" between its names on every system. */
#ifndef TN_OS_PATH_H
#define TN_OS_PATH_H

#include "os/common.h"

#define TN_PATH_MAX 4096

#ifdef _WIN32
typedef wchar_t tn_path_unit;
#define TN_PLAIN_PATH_MAX 260 /* for a library that is given it as text */
#define TN_PROGRAM(name) name ".exe"
#define TN_PATH_SLASH '\\'
#else
typedef char tn_path_unit;
#define TN_PLAIN_PATH_MAX TN_PATH_MAX
#define TN_PROGRAM(name) name
#define TN_PATH_SLASH '/'
#endif

/* These four fail with a tn__os_failure. */

/* In the form that the system takes, for a library that hands it on as it is. */
bool tn__path_for_library(const char *path, tn_path_unit native[TN_PATH_MAX]);
/* Absolute, with links followed. The file must exist. */
bool tn__path_resolve(const char *path, char resolved[TN_PATH_MAX]);
/* Absolute, with links left alone. The file need not exist. */
bool tn__path_absolute(const char *path, char absolute[TN_PATH_MAX]);
bool tn__path_join(char joined[TN_PATH_MAX], const char *folder, const char *name);

bool tn__path_is_absolute(const char *path);
/* Whether it is a name alone, with no folder, as the system's loader would search for. */
bool tn__path_is_bare(const char *path);
/* Its last name, which is the end of `path` itself. */
const char *tn__path_name(const char *path);
/* Cuts off the last name, leaving the folder that holds it: nothing, of a bare name. */
void tn__path_to_folder(char *path);
/* The end of `path` that follows `folder`, or NULL if it is not under it. By their text alone. */
const char *tn__path_within(const char *folder, const char *path);
/* Whether it could lead out of a folder that it is joined to, links aside. */
bool tn__path_escapes(const char *relative);

#endif
