/* The folders in which engines are looked for. */
#ifndef TN_FOLDERS_H
#define TN_FOLDERS_H

#include <stddef.h>

/* Those of tn_engine_add_folder, from 0; NULL past the last. Never freed. */
const char *tn__engine_folder(size_t index);

#endif
