#include "source/inflate.h"

/* zlib's z_stream, whose size it checks. */
typedef struct {
  const void *input;
  unsigned input_left;
  unsigned long input_done;
  void *output;
  unsigned output_left;
  unsigned long output_done;
  void *pointers[5];
  int data_type;
  unsigned long sums[2];
} stream;

enum { ZLIB_ENDED = 1, ZLIB_NO_MEMORY = -4, ZLIB_FINISH = 4, ZLIB_NO_HEADER = -15 };

tn_status tn__inflate(const void *packed, size_t packed_bytes, void *into, size_t bytes,
                      tn_error *error) {
  char why[512] = "it lacks a function";
  void *zlib = tn__library_open("libz.so.1", why, sizeof why);
  int (*begin)(stream *, int, const char *, int) =
      zlib ? tn__library_symbol(zlib, "inflateInit2_") : NULL;
  int (*inflate)(stream *, int) = zlib ? tn__library_symbol(zlib, "inflate") : NULL;
  int (*end)(stream *) = zlib ? tn__library_symbol(zlib, "inflateEnd") : NULL;
  if (!begin || !inflate || !end) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "A compressed file needs zlib, which cannot be used: %s. Install it (zlib1g on "
                    "Debian).",
                    why);
  }
  stream state = {.input = packed,
                  .input_left = (unsigned)packed_bytes,
                  .output = into,
                  .output_left = (unsigned)bytes};
  int result = begin(&state, ZLIB_NO_HEADER, "1", sizeof state);
  if (result == 0) {
    result = inflate(&state, ZLIB_FINISH);
    end(&state);
  }
  if (result == ZLIB_NO_MEMORY) {
    return tn__no_memory(error);
  }
  return result == ZLIB_ENDED && state.output_left == 0
             ? TN_OK
             : tn__fail(error, TN_BAD_MODEL, "The compressed data is damaged.");
}
