#include "base/protobuf.h"

#include <string.h>

static bool malformed(tn_proto *message) {
  message->malformed = true;
  message->left = 0;
  return false;
}

static bool take(tn_proto *message, uint64_t bytes, tn_proto *taken) {
  if (bytes > message->left) {
    return malformed(message);
  }
  *taken = tn__proto(message->at, (size_t)bytes);
  message->at += bytes;
  message->left -= (size_t)bytes;
  return true;
}

static bool fixed(tn_proto *message, size_t bytes, uint64_t *value) {
  tn_proto taken;
  if (!take(message, bytes, &taken)) {
    return false;
  }
  for (size_t i = 0; i < bytes; i++) {
    *value |= (uint64_t)taken.at[i] << (8 * i);
  }
  return true;
}

bool tn__proto_varint(tn_proto *list, uint64_t *value) {
  *value = 0;
  if (list->left == 0) {
    return false;
  }
  for (unsigned shift = 0; shift < 64 && list->left > 0; shift += 7) {
    uint8_t byte = *list->at++;
    list->left--;
    *value |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80) {
      return true;
    }
  }
  return malformed(list);
}

bool tn__proto_next(tn_proto *message, tn_field *field) {
  uint64_t tag = 0;
  uint64_t length = 0;
  if (!tn__proto_varint(message, &tag)) {
    return false;
  }
  if (tag < 8 || tag > UINT32_MAX) {
    return malformed(message);
  }
  *field = (tn_field){.number = (uint32_t)(tag >> 3), .type = (tn_wire_type)(tag & 7)};
  switch (field->type) {
    case TN_WIRE_VARINT:
      return tn__proto_varint(message, &field->integer) || malformed(message);
    case TN_WIRE_FIXED64:
      return fixed(message, 8, &field->integer);
    case TN_WIRE_FIXED32:
      return fixed(message, 4, &field->integer);
    case TN_WIRE_BYTES:
      return tn__proto_varint(message, &length) ? take(message, length, &field->bytes)
                                                : malformed(message);
  }
  return malformed(message);
}

tn_field tn__proto_get(tn_proto message, uint32_t number) {
  tn_field found = {0};
  for (tn_field field; tn__proto_next(&message, &field);) {
    if (field.number == number) {
      found = field;
    }
  }
  return found;
}

size_t tn__proto_count(tn_proto message, uint32_t number) {
  size_t count = 0;
  for (tn_field field; tn__proto_next(&message, &field);) {
    count += field.number == number;
  }
  return count;
}

bool tn__proto_is(tn_proto string, const char *text) {
  return string.left == strlen(text) &&
         (string.left == 0 || memcmp(string.at, text, string.left) == 0);
}
