/* What every C test needs. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "support/process.h"
#include "support/system.h"
#include "tenure.h"

/* Pass &last_error to the call that these two check. */
extern _Thread_local tn_error last_error;
#define assert_ok(call) check_status(call, TN_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
void check_status(tn_status got, tn_status wanted, const char *words, const char *file, int line);

#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
void check_contains(const char *text, const char *words, const char *file, int line);

#define assert_at_most(value, limit) \
  check_at_most((double)(value), (double)(limit), #value, __FILE__, __LINE__)
void check_at_most(double value, double limit, const char *what, const char *file, int line);

/* Expands to a rank and a shape. */
#define SHAPE(...) (sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

/* A copy of `data`, or zeros if that is NULL. */
tn_value make_tensor(tn_dtype dtype, uint32_t rank, const int64_t *shape, const void *data);
tn_value_info look_at(tn_value value);
void release_all(tn_io *values, size_t count); /* and sets each to zero */

/* The default signature, with no other options. */
tn_status run_model(tn_model model, tn_io *inputs, size_t input_count, tn_io *outputs,
                    size_t output_count);

typedef struct {
  char text[1024];
} test_path;
/* Under $TENURE_DEV, which scripts/setup fills. Fails the test if the file is missing. */
test_path dev_path(const char *relative);
/* In a folder that is removed when the test program ends. */
test_path scratch_path(const char *name);

void *read_file(const char *path, size_t *bytes); /* free() it */
void write_file(const char *path, const void *data, size_t bytes);
/* Makes the scratch file `archive`, with the model at `offset` between other bytes, and opens it.
 */
tn_range range_in(const char *archive, const char *model_path, uint64_t offset);

/* A seeded sequence, the same on every machine. */
uint64_t next_random(uint64_t *state);
void sleep_ms(int milliseconds);

#endif
