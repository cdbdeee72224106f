/* Finding a model's entry in its recipe's cache. A `variant` stands for all that shapes an entry
 * but the model itself. */
#ifndef TN_ENTRY_H
#define TN_ENTRY_H

#include "cache/digest.h"
#include "cache/store.h"
#include "source/source.h"

/* How the names of its entries start. It is quick, as it reads only samples of the model. */
tn_status tn__entry_probe(tn_source *source, const tn_digest *variant,
                          char probe[TN_PROBE_DIGITS + 1], tn_error *error);

/* Finds the entry, checks it, and notes it in the recipe. The source then holds the entry's files
 * alone, and `files` is their folder. TN_UNSUPPORTED if a recent try at making it failed, and
 * otherwise TN_NOT_FOUND. */
tn_status tn__entry_open(tn_source *source, const tn_digest *variant, char files[TN_PATH_MAX],
                         tn_error *why);

#endif
