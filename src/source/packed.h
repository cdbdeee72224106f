/* The files packed in a .tflite. No engine takes part, and only their names stay in memory. */
#ifndef TN_PACKED_H
#define TN_PACKED_H

#include "os/reopen.h"
#include "source/recipe.h"
#include "source/zip.h"

typedef struct {
  tn_zip zip;
  tn_file_stamp stamp; /* of the model's file, when it was listed */
} tn_packed;

/* Before the engine reads the model, so that the files of a version that replaces it meanwhile are
 * never taken for its own. Fails only for lack of memory: a damaged zip gets a warning. */
tn_status tn__packed_list(tn_packed *packed, const tn_recipe *recipe, tn_error *error);

/* `own_bytes` reads a model that was given as bytes or a range. Free `*data` with tn__free. */
tn_status tn__packed_read(const tn_packed *packed, const tn_recipe *recipe,
                          const tn_zip_source *own_bytes, const char *name, void **data,
                          size_t *bytes, tn_error *error);

#endif
