/* What the command needs from a system beyond the core's os/. The folders posix and windows each
 * define all of it. Text is UTF-8. Whatever can fail does so with a tn__os_failure. */
#ifndef CLI_SYSTEM_H
#define CLI_SYSTEM_H

#include <stdio.h>
#include <time.h>

#include "os/path.h"
#include "tenure.h"

/* ---- This process ---------------------------------------------------------------------------- */

/* The system's entry point calls this, once the standard streams carry any bytes as they are. */
int command_main(int argc, char **argv);

bool own_path(char path[TN_PATH_MAX]);
/* Such as "Linux for x86_64". Free it. */
char *system_name(void);
bool output_is_terminal(void);
void lock_stream(FILE *stream, bool locked);
bool local_time(time_t time, struct tm *local);

/* Leaves its answer in the message. */
typedef void question(const void *options, const char *subject, tn_error *answer);
/* Asks in a copy of this process. The answer is empty if the copy crashed. */
bool ask_copy(question *ask, const void *options, const char *subject, bool quietly,
              tn_error *answer);
/* Where a copy has to start over from the same arguments, it answers here, and ends. */
void answer_if_copy(question *ask, const void *options);

/* ---- Files ----------------------------------------------------------------------------------- */

extern const char slashes[];          /* what may part the names of a path */
FILE *open_to_read(const char *path); /* a pipe too */
/* In place of whatever file had the name, so that a link there is not written through. */
FILE *open_new(const char *path);
/* Unlike the core's folders, it is open to whoever may use the one above. */
bool make_folder(const char *path);
bool remove_empty_folder(const char *path); /* true if nothing was there */
/* Whether a file of this name, with any extension, would be a device. */
bool is_device_name(const char *name);
bool differ_only_by_case(const char *one, const char *other); /* true if equal, too */

/* ---- Installing ------------------------------------------------------------------------------ */

void share_new_files(void); /* other users may read those made from now on */
/* One holder at a time. `waiting` is called if there is another. */
bool install_lock(const char *path, void (*waiting)(void), intptr_t *lock);
void install_unlock(const char *path, intptr_t lock);
/* A new folder in which other programs can unpack a package: in `work`, where they can. */
bool make_scratch(const char *work, char path[TN_PATH_MAX]);
/* Out of that folder, for every user to read. */
bool keep_file(const char *from, const char *to);

/* ---- Other programs, which are found on the PATH and started with no shell ------------------- */

typedef enum { SHOW_NOTHING, SHOW_ERRORS, SHOW_ALL } shown; /* on our standard error */
typedef enum { SUCCEEDED, FAILED, NOT_STARTED } outcome;

outcome run_program(const char *const *arguments, shown show);
/* A zip, or else a gzipped tar. `*tool` names the program that does it. */
outcome run_unpacker(FILE *archive, bool is_zip, const char *folder, const char **tool);
extern const char unpacker_place[]; /* where that is looked for, in words */

/* The starts of command lines, each ended by NULL. The first pip that works is used. */
extern const char *const pip_commands[3][5];
const char *const *npm_command(void);

#endif
