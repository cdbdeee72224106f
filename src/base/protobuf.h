/* Walks protobuf's wire format without allocating, and never reads outside its bytes. */
#ifndef TN_PROTOBUF_H
#define TN_PROTOBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *at;
  size_t left;
  bool malformed;
} tn_proto;

typedef enum {
  TN_WIRE_VARINT = 0,
  TN_WIRE_FIXED64 = 1,
  TN_WIRE_BYTES = 2,
  TN_WIRE_FIXED32 = 5
} tn_wire_type;

typedef struct {
  uint32_t number;
  tn_wire_type type;
  uint64_t integer; /* zero for TN_WIRE_BYTES */
  tn_proto bytes;   /* a string, a message or a packed list; empty for the other types */
} tn_field;

static inline tn_proto tn__proto(const void *data, size_t bytes) {
  return (tn_proto){.at = data, .left = bytes};
}

/* False at the end, and on malformed bytes, which also set `malformed`. */
bool tn__proto_next(tn_proto *message, tn_field *field);
/* The next entry of a packed list. */
bool tn__proto_varint(tn_proto *list, uint64_t *value);
/* The last field with this number, as protobuf's rules say; all zeros if there is none. */
tn_field tn__proto_get(tn_proto message, uint32_t number);
size_t tn__proto_count(tn_proto message, uint32_t number);
bool tn__proto_is(tn_proto string, const char *text);

#endif
