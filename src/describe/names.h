/* Names and order, for every engine. */
#ifndef TN_NAMES_H
#define TN_NAMES_H

#include "base/error.h"
#include "describe/description.h"

/* A signature in the user's order. Its specs are the raw signature's own, so that subtracting
 * pointers gives an engine's index. */
typedef struct {
  tn_signature ordered;
  const tn_raw_signature *raw;
} tn_ordered_signature;

/* Completes the specs, and sets the signatures in `info`, each of which is the first member of a
 * tn_ordered_signature in the description's arena. */
tn_status tn__order_signatures(tn_description *description, tn_order order, tn_info *info,
                               tn_error *error);

/* As strcmp, but with runs of digits compared as numbers. */
int tn__natural_compare(const char *first, const char *second);

/* Adds `"a", "b"` to the error's sentence. */
void tn__error_add_names(tn_error *error, const tn_spec *const *specs, size_t count);

#endif
