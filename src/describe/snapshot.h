/* Deep copies in one block, which the caller frees with tn_free. */
#ifndef TN_SNAPSHOT_H
#define TN_SNAPSHOT_H

#include "base/error.h"

tn_status tn__snapshot_info(const tn_info *info, tn_info **snapshot, tn_error *error);
tn_status tn__snapshot_engine(const tn_engine_info *info, tn_engine_info **snapshot,
                              tn_error *error);

#endif
