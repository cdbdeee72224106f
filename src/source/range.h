/* A model that is part of an open file. Its recipe holds it as a tn_file, of no bytes if there is
 * none. */
#ifndef TN_RANGE_H
#define TN_RANGE_H

#include "base/error.h"
#include "os/file.h"

/* Both give a descriptor of our own, for tn__range_close. */
tn_status tn__range_open(const tn_range *given, tn_file *range, tn_error *error);
tn_status tn__range_duplicate(const tn_file *range, tn_file *copy, tn_error *error);
void tn__range_close(tn_file *range);

/* Whether it is better mapped than read, and lies where its engine can use it. */
bool tn__range_suits_mapping(const tn_file *range);

#endif
