/* Deflated data, through the system's zlib, which is opened only when some is read. */
#ifndef TN_INFLATE_H
#define TN_INFLATE_H

#include "base/error.h"

/* Both sizes are under 4 GiB. TN_BAD_MODEL unless the data gives exactly `bytes`. */
tn_status tn__inflate(const void *packed, size_t packed_bytes, void *into, size_t bytes,
                      tn_error *error);

#endif
