/* Bounds-checked reading of a flatbuffer. A read that would leave the buffer gives the default
 * and marks the buffer as damaged, so a caller can check once, at its end. */
#ifndef TN_FLATBUFFER_H
#define TN_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *data;
  size_t bytes;
  uint64_t work_left; /* parts can be shared, so a small file could otherwise be read for hours */
  const char *damage; /* the first thing found wrong, or NULL */
} tn_flat;

/* `at` is 0 in a table that is absent, whose fields all read as their defaults. */
typedef struct {
  tn_flat *flat;
  size_t at;
} tn_table;

typedef struct {
  tn_flat *flat;
  size_t at; /* of the first element; 0 if absent */
  size_t count;
} tn_vector;

tn_table tn__flat_open(tn_flat *flat, const uint8_t *data, size_t bytes);
/* Marks the buffer unless `sound`, and returns whether it is still undamaged. */
bool tn__flat_expect(tn_flat *flat, bool sound, const char *damage);
/* Call before each loop over, or copy of, something whose size the file chose. */
bool tn__flat_spend(tn_flat *flat, uint64_t work);

/* Fields are numbered from 0, in the schema's order. */
size_t tn__flat_field(tn_table table, unsigned field); /* where it lies, or 0 if it is absent */
uint64_t tn__flat_scalar(tn_table table, unsigned field, size_t width, uint64_t fallback);
tn_table tn__flat_table(tn_table table, unsigned field);
tn_vector tn__flat_vector(tn_table table, unsigned field, size_t width);
const char *tn__flat_string(tn_table table, unsigned field); /* NULL if absent */

static inline uint8_t tn__flat_u8(tn_table table, unsigned field) {
  return (uint8_t)tn__flat_scalar(table, field, 1, 0);
}
static inline uint32_t tn__flat_u32(tn_table table, unsigned field) {
  return (uint32_t)tn__flat_scalar(table, field, 4, 0);
}

/* Past the end, these give 0 or an absent table. */
uint64_t tn__flat_element(tn_vector vector, size_t index, size_t width);
tn_table tn__flat_table_at(tn_vector vector, size_t index);
static inline int32_t tn__flat_int_at(tn_vector vector, size_t index) {
  return (int32_t)tn__flat_element(vector, index, 4);
}

/* Reads each field once, to find damage. `layout` has a letter per field: 1, 4 or 8 for a scalar
 * of that width; b, h, i or l for a vector of 1, 2, 4 or 8 bytes each; s for a string; t for a
 * table; and anything else for one to pass over. */
void tn__flat_check(tn_table table, const char *layout);

#endif
