#include "engines/onnx/rewrite.h"

#include <string.h>

#define MOST_DEPTH 100 /* protobuf's own limit */
#define LENGTH_BYTES 5
#define HEADER_BYTES (2 * LENGTH_BYTES)

typedef enum {
  NOTHING,
  MODEL,
  FUNCTION,
  MAIN_GRAPH,
  GRAPH,
  NODE,
  FUNCTION_NODE, /* which may be used many times */
  ATTRIBUTE,
  SPARSE,
  WEIGHT,
  TENSOR
} kind;

/* Every way from a model to a tensor, by the field numbers of onnx.proto. */
static const struct {
  kind parent;
  uint32_t number;
  kind child;
} ways[] = {
    {MODEL, 7, MAIN_GRAPH},
    {MODEL, 25, FUNCTION},
    {FUNCTION, 7, FUNCTION_NODE},
    {FUNCTION_NODE, 5, ATTRIBUTE},
    {FUNCTION, 11, ATTRIBUTE},
    {MAIN_GRAPH, 1, NODE},
    {MAIN_GRAPH, 5, WEIGHT},
    {MAIN_GRAPH, 15, SPARSE},
    {GRAPH, 1, NODE},
    {GRAPH, 5, TENSOR},
    {GRAPH, 15, SPARSE},
    {NODE, 5, ATTRIBUTE},
    {ATTRIBUTE, 5, TENSOR},
    {ATTRIBUTE, 6, GRAPH},
    {ATTRIBUTE, 10, TENSOR},
    {ATTRIBUTE, 11, GRAPH},
    {ATTRIBUTE, 22, SPARSE},
    {ATTRIBUTE, 23, SPARSE},
    {SPARSE, 1, TENSOR},
    {SPARSE, 2, TENSOR},
};
enum {
  NODE_INPUT = 1,
  NODE_OP = 4,
  NODE_ATTRIBUTE = 5,
  NODE_DOMAIN = 7,
  ATTRIBUTE_NAME = 1,
  TENSOR_NAME = 8,
  ENTRY_KEY = 1,
  ENTRY_VALUE = 2
};

static kind child_of(kind parent, const tn_field *field) {
  for (size_t i = 0; i < TN_COUNT(ways) && field->type == TN_WIRE_BYTES; i++) {
    if (ways[i].parent == parent && ways[i].number == field->number) {
      return ways[i].child;
    }
  }
  return NOTHING;
}

/* ---- Writing --------------------------------------------------------------------------------- */

void tn__ort_put(tn_ort_rewrite *rewrite, const void *data, size_t bytes) {
  if (rewrite->out && bytes) {
    memcpy(rewrite->out + rewrite->length, data, bytes);
  }
  rewrite->length += bytes;
}

/* At a fixed width, so that a length can be filled in afterwards. */
static void write_varint(uint8_t into[LENGTH_BYTES], uint64_t value) {
  for (int i = 0; i < LENGTH_BYTES; i++, value >>= 7) {
    into[i] = (uint8_t)((value & 0x7f) | (i < LENGTH_BYTES - 1 ? 0x80 : 0));
  }
}

void tn__ort_put_header(tn_ort_rewrite *rewrite, uint32_t number, uint64_t length) {
  uint8_t bytes[HEADER_BYTES];
  write_varint(bytes, (uint64_t)number << 3 | TN_WIRE_BYTES);
  write_varint(bytes + LENGTH_BYTES, length);
  tn__ort_put(rewrite, bytes, sizeof bytes);
}

void tn__ort_put_entry(tn_ort_rewrite *rewrite, tn_proto key, tn_proto value) {
  tn__ort_put_header(rewrite, TN_ORT_EXTERNAL_ENTRY, 2 * HEADER_BYTES + key.left + value.left);
  tn__ort_put_header(rewrite, ENTRY_KEY, key.left);
  tn__ort_put(rewrite, key.at, key.left);
  tn__ort_put_header(rewrite, ENTRY_VALUE, value.left);
  tn__ort_put(rewrite, value.at, value.left);
}

/* ---- Reading --------------------------------------------------------------------------------- */

tn_proto tn__ort_entry(tn_proto tensor, const char *key) {
  tn_proto value = {0};
  for (tn_field field; tn__proto_next(&tensor, &field);) {
    if (field.number == TN_ORT_EXTERNAL_ENTRY &&
        tn__proto_is(tn__proto_get(field.bytes, ENTRY_KEY).bytes, key)) {
      value = tn__proto_get(field.bytes, ENTRY_VALUE).bytes;
    }
  }
  return value;
}

bool tn__ort_decimal(tn_proto text, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < text.left; i++) {
    if (text.at[i] < '0' || text.at[i] > '9' || *value > UINT64_MAX / 20) {
      return false;
    }
    *value = *value * 10 + (uint64_t)(text.at[i] - '0');
  }
  return true;
}

/* The engine's parser passes over a field that has the right number and the wrong type. */
static bool is_external(tn_proto tensor) {
  bool external = false;
  for (tn_field field; tn__proto_next(&tensor, &field);) {
    if (field.number == TN_ORT_DATA_LOCATION && field.type == TN_WIRE_VARINT) {
      external = field.integer != 0;
    }
  }
  return external;
}

static bool has_own_generator(tn_proto op) {
  static const char *const ops[] = {"RandomNormal",      "RandomNormalLike", "RandomUniform",
                                    "RandomUniformLike", "Bernoulli",        "Multinomial"};
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(ops); i++) {
    found |= tn__proto_is(op, ops[i]);
  }
  return found;
}

/* A dropout only draws if its third input says that it is training. */
static bool draws(tn_proto node) {
  tn_proto op = tn__proto_get(node, NODE_OP).bytes;
  return has_own_generator(op) || tn__proto_is(op, "Sampling") || tn__proto_is(op, "BiasDropout") ||
         tn__proto_is(op, "BitmaskDropout") ||
         (tn__proto_is(op, "Dropout") && tn__proto_count(node, NODE_INPUT) > 2);
}

static bool lacks_seed(tn_proto node) {
  bool lacks = has_own_generator(tn__proto_get(node, NODE_OP).bytes) &&
               !tn__proto_get(node, NODE_DOMAIN).bytes.left;
  for (tn_field field; lacks && tn__proto_next(&node, &field);) {
    lacks = field.number != NODE_ATTRIBUTE ||
            !tn__proto_is(tn__proto_get(field.bytes, ATTRIBUTE_NAME).bytes, "seed");
  }
  return lacks;
}

static void put_seed(tn_ort_rewrite *rewrite) {
  /* The attribute's name, its type of float, and the tag of its value. */
  static const uint8_t start[] = {0x0a, 4, 's', 'e', 'e', 'd', 0xa0, 0x01, 1, 0x15};
  rewrite->seed = (rewrite->seed * 0x9e3779b97f4a7c15U + 2) | 1;
  float seed = (float)(rewrite->seed >> 40); /* as many bits as a float holds */
  tn__ort_put_header(rewrite, NODE_ATTRIBUTE, sizeof start + sizeof seed);
  tn__ort_put(rewrite, start, sizeof start);
  tn__ort_put(rewrite, &seed, sizeof seed);
}

static tn_status damaged(tn_ort_rewrite *rewrite) {
  return tn__fail(rewrite->error, TN_BAD_MODEL,
                  "The ONNX model is damaged or cut short: its protobuf cannot be parsed.");
}

static tn_status walk(tn_ort_rewrite *rewrite, tn_proto message, kind which, int depth) {
  if (depth > MOST_DEPTH) {
    return damaged(rewrite);
  }
  if ((which == TENSOR || which == WEIGHT) && is_external(message)) {
    tn_proto rest = message;
    for (tn_field field; tn__proto_next(&rest, &field);) {
    }
    rewrite->any_external = true;
    if (rest.malformed || rewrite->external) {
      return rest.malformed ? damaged(rewrite)
                            : rewrite->external(rewrite, message, which == WEIGHT);
    }
  }
  rewrite->draws = rewrite->draws || ((which == NODE || which == FUNCTION_NODE) && draws(message));
  if (rewrite->seed && which == NODE && lacks_seed(message)) {
    put_seed(rewrite);
  }
  const uint8_t *start = message.at;
  for (tn_field field; tn__proto_next(&message, &field); start = message.at) {
    kind child = child_of(which, &field);
    if (child == NOTHING) {
      tn__ort_put(rewrite, start, (size_t)(message.at - start));
      continue;
    }
    tn__ort_put_header(rewrite, field.number, 0);
    uint64_t body = rewrite->length;
    TN_TRY(walk(rewrite, field.bytes, child, depth + 1));
    if (rewrite->out) {
      write_varint(rewrite->out + body - LENGTH_BYTES, rewrite->length - body);
    }
  }
  return message.malformed ? damaged(rewrite) : TN_OK;
}

tn_status tn__ort_rewrite(tn_ort_rewrite *rewrite, tn_bytes model) {
  rewrite->length = 0;
  return walk(rewrite, tn__proto(model.data, model.bytes), MODEL, 0);
}

/* ---- An outline ------------------------------------------------------------------------------ */

enum { STEP_BYTES = 4096, LONGEST_HEADER = 20 };

typedef struct {
  const tn_file *file;
  uint8_t *pages;
  uint64_t done; /* all before this has been read or passed over */
} outline;

static bool read_up_to(outline *o, const uint8_t *end, size_t beyond) {
  uint64_t wanted = (uint64_t)(end - o->pages) + beyond;
  if (wanted <= o->done) {
    return true;
  }
  uint64_t from = o->done;
  wanted = (wanted + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES;
  o->done = wanted < o->file->bytes ? wanted : o->file->bytes;
  return tn__file_read_at(o->file, from, o->pages + from, (size_t)(o->done - from));
}

static bool read_message(outline *o, tn_proto message, kind which, int depth) {
  bool whole = true;
  for (tn_field field; whole && (whole = read_up_to(o, message.at, LONGEST_HEADER)) &&
                       tn__proto_next(&message, &field);) {
    bool large = field.bytes.left > 2 * STEP_BYTES;
    kind child = child_of(which, &field);
    if (large && (which == TENSOR || which == WEIGHT) && field.number != TENSOR_NAME) {
      o->done = (uint64_t)(message.at - o->pages);
    } else if (large && child != NOTHING && depth < MOST_DEPTH) {
      whole = read_message(o, field.bytes, child, depth + 1);
    }
  }
  return whole;
}

bool tn__ort_read_outline(const tn_file *file, uint8_t *pages) {
  return read_message(&(outline){file, pages, 0}, tn__proto(pages, file->bytes), MODEL, 0);
}
