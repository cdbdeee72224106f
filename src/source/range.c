#include "source/range.h"

#include <inttypes.h>
#include <string.h>

static tn_status check_bounds(const tn_range *given, uint64_t file_bytes, tn_error *error) {
  if (given->offset > file_bytes) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The model's offset, %" PRIu64 ", is past the end of its file of %" PRIu64
                    " bytes.",
                    given->offset, file_bytes);
  }
  if (given->bytes != TN_TO_END && given->bytes > file_bytes - given->offset) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The model's %" PRIu64 " bytes at offset %" PRIu64
                    " pass the end of its file of %" PRIu64 " bytes.",
                    given->bytes, given->offset, file_bytes);
  }
  return given->bytes == 0 || given->offset == file_bytes
             ? tn__fail(error, TN_BAD_MODEL,
                        "The model's range is empty. Give its length, or TN_TO_END for the rest of "
                        "the file.")
             : TN_OK;
}

tn_status tn__range_open(const tn_range *given, tn_file *range, tn_error *error) {
  tn_file file;
  char first;
  if (!tn__file_duplicate(given->descriptor, &file)) {
    return tn__fail(error, TN_NOT_FOUND,
                    "Cannot use the model's descriptor, %" PRIdPTR
                    ": %s. Give an open file's, or the model's bytes.",
                    given->descriptor, tn__os_failure());
  }
  tn_status status = check_bounds(given, file.bytes, error);
  if (status == TN_OK && !tn__file_read_at(&file, given->offset, &first, 1)) {
    status = tn__fail(error, TN_NOT_FOUND,
                      "Cannot read the model's descriptor, %" PRIdPTR ": %s. Open it for reading.",
                      given->descriptor, tn__os_failure());
  }
  if (status != TN_OK) {
    tn__file_close(&file);
    return status;
  }
  file.start = given->offset;
  file.bytes = given->bytes == TN_TO_END ? file.bytes - given->offset : given->bytes;
  *range = file;
  return TN_OK;
}

tn_status tn__range_duplicate(const tn_file *range, tn_file *copy, tn_error *error) {
  tn_file file = {0};
  if (range->bytes && !tn__file_duplicate(range->native, &file)) {
    return tn__fail(error, TN_NOT_FOUND, "Cannot open the model's file again: %s.",
                    tn__os_failure());
  }
  *copy = (tn_file){.native = file.native, .start = range->start, .bytes = range->bytes};
  return TN_OK;
}

void tn__range_close(tn_file *range) {
  if (range->bytes) {
    tn__file_close(range);
  }
  *range = (tn_file){0};
}

bool tn__range_suits_mapping(const tn_file *range) {
  /* Each run looks whether a mapped file has changed, which takes as long as a tiny model does. */
  enum { TINY_BYTES = 64 << 10 };
  char identifier[4];
  if (range->bytes < TINY_BYTES || range->start % 4 != 0) {
    return false;
  }
  /* TFLite is made to be mapped from an APK, where zipalign gives 4. */
  return range->start % 16 == 0 || (tn__file_read_at(range, 4, identifier, sizeof identifier) &&
                                    memcmp(identifier, "TFL3", sizeof identifier) == 0);
}
