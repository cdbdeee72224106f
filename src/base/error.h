#ifndef TN_ERROR_H
#define TN_ERROR_H

#include "os/os.h"
#include "tenure.h"

/* Writes the sentence into `error`, which may be NULL. Its arguments may point into `error`. */
void tn__error_set(tn_error *error, tn_status status, const char *format, ...) TN_PRINTF(3, 4);
/* Adds to the end of the sentence. What does not fit is cut. */
void tn__error_add(tn_error *error, const char *format, ...) TN_PRINTF(2, 3);

/* An expression with the value of `status`, which it evaluates twice. A macro, so that static
 * analysis sees that a failure is not TN_OK. */
#define tn__fail(error, status, ...) (tn__error_set(error, status, __VA_ARGS__), (status))
#define tn__no_memory(error) \
  tn__fail(error, TN_NO_MEMORY, "Out of memory. Dispose or trim a model, or use a smaller input.")
#define tn__model_disposed(error) tn__fail(error, TN_DISPOSED, "Model was disposed!")
#define tn__missing(error, argument) \
  tn__fail(error, TN_INVALID_ARGUMENT, "The argument `" argument "` is needed, and is NULL.")

#define TN_TRY(expression)           \
  do {                               \
    tn_status tried_ = (expression); \
    if (tried_ != TN_OK) {           \
      return tried_;                 \
    }                                \
  } while (0)

/* "[1, ?, 3]", for a message. Usable in place: tn__shape_text(rank, shape).text */
typedef struct {
  char text[256];
} tn_shape_text;
tn_shape_text tn__shape_text(int32_t rank, const int64_t *shape);

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. */
size_t tn__utf8_length(const char *text, size_t left);
void tn__utf8_repair(char *text); /* each malformed byte becomes a question mark */

/* Copies a caller's struct that starts with its size, which may be older or newer than ours. */
tn_status tn__read_sized(void *ours, size_t our_size, const void *theirs, const char *type,
                         tn_error *error);
tn_status tn__write_sized(void *theirs, const void *ours, size_t our_size, const char *type,
                          tn_error *error);

#endif
