/* --save. An output's name comes from the model, so it is never trusted as a path. */
#ifndef CLI_SAVE_H
#define CLI_SAVE_H

#include "options.h"

/* Adds the paths written for each output to `files[i]`. The caller frees each, and the lists. */
bool save_outputs(const char *folder, const tn_io *outputs, size_t count, words *files,
                  tn_error *error);

#endif
