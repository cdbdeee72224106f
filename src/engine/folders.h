/* The folders in which engines are looked for, and the command that installs them. */
#ifndef TN_FOLDERS_H
#define TN_FOLDERS_H

#include "os/path.h"

/* Those of tn_engine_add_folder, from 0; NULL past the last. Never freed. */
const char *tn__engine_folder(size_t index);

/* The `tenure` command that came with this library, as a shell takes it. Most packages put it on no
 * search path. With none there, its bare name. */
void tn__command_to_type(char typed[TN_PATH_MAX]);

#endif
