#include "engines/onnx/external.h"

#include <limits.h>
#include <string.h>

#include "base/protobuf.h"

#define SMALL_BYTES 4096 /* shape inference may need to read a tensor this small */
#define MOST_DEPTH 100   /* protobuf's own limit */
#define LENGTH_BYTES 5
#define HEADER_BYTES (2 * LENGTH_BYTES)

typedef enum {
  NOTHING,
  MODEL,
  FUNCTION,
  MAIN_GRAPH,
  GRAPH,
  NODE,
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
    {MODEL, 7, MAIN_GRAPH},    {MODEL, 25, FUNCTION},   {FUNCTION, 7, NODE},
    {FUNCTION, 11, ATTRIBUTE}, {MAIN_GRAPH, 1, NODE},   {MAIN_GRAPH, 5, WEIGHT},
    {MAIN_GRAPH, 15, SPARSE},  {GRAPH, 1, NODE},        {GRAPH, 5, TENSOR},
    {GRAPH, 15, SPARSE},       {NODE, 5, ATTRIBUTE},    {ATTRIBUTE, 5, TENSOR},
    {ATTRIBUTE, 6, GRAPH},     {ATTRIBUTE, 10, TENSOR}, {ATTRIBUTE, 11, GRAPH},
    {ATTRIBUTE, 22, SPARSE},   {ATTRIBUTE, 23, SPARSE}, {SPARSE, 1, TENSOR},
    {SPARSE, 2, TENSOR},
};
enum { TENSOR_DIMS = 1, TENSOR_TYPE = 2, TENSOR_RAW = 9, TENSOR_ENTRY = 13, TENSOR_LOCATION = 14 };

typedef struct tn_ort_file {
  struct tn_ort_file *next;
  const char *name;
  tn_bytes bytes;
  bool handed_over;
} tn_ort_file;

/* The model is walked once to measure the copy and, if one is needed, again to write it. */
typedef struct {
  tn_ort_external *external;
  tn_source *source;
  uint8_t *out; /* NULL while measuring */
  uint64_t length;
  bool changed;
  tn_error *error;
} walk;

static void put(walk *w, const void *data, size_t bytes) {
  if (w->out) {
    memcpy(w->out + w->length, data, bytes);
  }
  w->length += bytes;
}

/* At a fixed width, so that a length can be filled in afterwards. */
static void write_varint(uint8_t into[LENGTH_BYTES], uint64_t value) {
  for (int i = 0; i < LENGTH_BYTES; i++, value >>= 7) {
    into[i] = (uint8_t)((value & 0x7f) | (i < LENGTH_BYTES - 1 ? 0x80 : 0));
  }
}

static void put_header(walk *w, uint32_t number, uint64_t length) {
  uint8_t bytes[HEADER_BYTES];
  write_varint(bytes, (uint64_t)number << 3 | TN_WIRE_BYTES);
  write_varint(bytes + LENGTH_BYTES, length);
  put(w, bytes, sizeof bytes);
}

static tn_status damaged(walk *w, const char *what) {
  return tn__fail(w->error, TN_BAD_MODEL, "The ONNX model is damaged or cut short: %s.", what);
}

static tn_proto entry(tn_proto tensor, const char *key) {
  tn_proto value = {0};
  for (tn_field field; tn__proto_next(&tensor, &field);) {
    if (field.number == TENSOR_ENTRY && tn__proto_is(tn__proto_get(field.bytes, 1).bytes, key)) {
      value = tn__proto_get(field.bytes, 2).bytes;
    }
  }
  return value;
}

static bool read_decimal(tn_proto text, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < text.left; i++) {
    if (text.at[i] < '0' || text.at[i] > '9' || *value > UINT64_MAX / 20) {
      return false;
    }
    *value = *value * 10 + (uint64_t)(text.at[i] - '0');
  }
  return true;
}

/* For a tensor that does not state its length. UINT64_MAX if there is no sane answer. */
static uint64_t length_by_shape(tn_proto tensor) {
  static const uint8_t bits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                 64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
  uint64_t type = tn__proto_get(tensor, TENSOR_TYPE).integer;
  uint64_t total = type < TN_COUNT(bits) ? bits[type] : 0;
  bool overflow = total == 0;
  for (tn_field field; tn__proto_next(&tensor, &field);) {
    if (field.number == TENSOR_DIMS && field.type == TN_WIRE_VARINT) {
      overflow |= __builtin_mul_overflow(total, field.integer, &total);
    }
    for (uint64_t size; field.number == TENSOR_DIMS && tn__proto_varint(&field.bytes, &size);) {
      overflow |= __builtin_mul_overflow(total, size, &total);
    }
  }
  return overflow ? UINT64_MAX : total / 8 + (total % 8 != 0);
}

/* The engine drops a leading "./" from the names of the files that it is handed, and only newer
 * versions drop it from the model's too. */
static tn_proto without_leading_dots(tn_proto name) {
  while (name.left >= 2 && memcmp(name.at, "./", 2) == 0) {
    do {
      name.at++, name.left--;
    } while (name.left > 0 && *name.at == '/');
  }
  return name;
}

static void put_renamed(walk *w, tn_proto tensor, tn_proto name) {
  static const char key[] = "location";
  const uint8_t *start = tensor.at;
  for (tn_field field; tn__proto_next(&tensor, &field); start = tensor.at) {
    if (field.number != TENSOR_ENTRY || !tn__proto_is(tn__proto_get(field.bytes, 1).bytes, key)) {
      put(w, start, (size_t)(tensor.at - start));
    }
  }
  put_header(w, TENSOR_ENTRY, 2 * HEADER_BYTES + strlen(key) + name.left);
  put_header(w, 1, strlen(key));
  put(w, key, strlen(key));
  put_header(w, 2, name.left);
  put(w, name.at, name.left);
  w->changed = true;
}

static tn_status open_file(walk *w, tn_proto name, tn_ort_file **found) {
  if (name.left == 0 || memchr(name.at, '\0', name.left)) {
    return damaged(w, "a tensor's external data has no proper file name");
  }
  tn_ort_file *file = w->external->files;
  while (file && !tn__proto_is(name, file->name)) {
    file = file->next;
  }
  if (!file) {
    tn_arena *arena = &w->external->arena;
    const char *text = tn__arena_text(arena, (const char *)name.at, name.left);
    file = tn__arena_alloc(arena, 1, sizeof *file);
    if (arena->failed) {
      return tn__no_memory(w->error);
    }
    *file = (tn_ort_file){.next = w->external->files, .name = text};
    TN_TRY(tn__source_read(w->source, text, &file->bytes, w->error));
    w->external->files = file;
  }
  *found = file;
  return TN_OK;
}

/* The engine's parser passes over a field that has the right number and the wrong type. */
static bool is_external(tn_proto tensor) {
  bool external = false;
  for (tn_field field; tn__proto_next(&tensor, &field);) {
    if (field.number == TENSOR_LOCATION && field.type == TN_WIRE_VARINT) {
      external = field.integer != 0;
    }
  }
  return external;
}

static tn_status walk_tensor(walk *w, tn_proto tensor, kind which) {
  if (!is_external(tensor)) {
    put(w, tensor.at, tensor.left);
    return TN_OK;
  }
  uint64_t offset, length;
  if (!read_decimal(entry(tensor, "offset"), &offset) ||
      !read_decimal(entry(tensor, "length"), &length)) {
    return damaged(w, "the offset or length of a tensor's external data is not a number");
  }
  length = length ? length : length_by_shape(tensor);
  tn_ort_file *file = NULL;
  tn_proto location = entry(tensor, "location");
  tn_proto name = without_leading_dots(location);
  TN_TRY(open_file(w, name, &file));
  if (offset > file->bytes.bytes || length > file->bytes.bytes - offset) {
    return tn__fail(w->error, TN_BAD_MODEL,
                    "The external data file \"%s\" is cut short: it has %zu bytes, and the model "
                    "reads %llu from offset %llu.",
                    file->name, file->bytes.bytes, (unsigned long long)length,
                    (unsigned long long)offset);
  }
  if (which == WEIGHT && length > SMALL_BYTES) {
    file->handed_over = true;
    if (name.left == location.left) {
      put(w, tensor.at, tensor.left);
    } else {
      put_renamed(w, tensor, name);
    }
    return TN_OK;
  }
  const uint8_t *start = tensor.at;
  for (tn_field field; tn__proto_next(&tensor, &field); start = tensor.at) {
    if (field.number != TENSOR_ENTRY && field.number != TENSOR_LOCATION) {
      put(w, start, (size_t)(tensor.at - start));
    }
  }
  put_header(w, TENSOR_RAW, length);
  put(w, file->bytes.data + offset, length);
  w->changed = true;
  return TN_OK;
}

static kind child_of(kind parent, const tn_field *field) {
  for (size_t i = 0; i < TN_COUNT(ways) && field->type == TN_WIRE_BYTES; i++) {
    if (ways[i].parent == parent && ways[i].number == field->number) {
      return ways[i].child;
    }
  }
  return NOTHING;
}

static bool is_well_formed(tn_proto message) {
  for (tn_field field; tn__proto_next(&message, &field);) {
  }
  return !message.malformed;
}

static tn_status walk_message(walk *w, tn_proto message, kind which, int depth) {
  if (depth > MOST_DEPTH || !is_well_formed(message)) {
    return damaged(w, "its protobuf cannot be parsed");
  }
  if (which == TENSOR || which == WEIGHT) {
    return walk_tensor(w, message, which);
  }
  const uint8_t *start = message.at;
  for (tn_field field; tn__proto_next(&message, &field); start = message.at) {
    kind child = child_of(which, &field);
    if (child == NOTHING) {
      put(w, start, (size_t)(message.at - start));
      continue;
    }
    put_header(w, field.number, 0);
    uint64_t body = w->length;
    TN_TRY(walk_message(w, field.bytes, child, depth + 1));
    if (w->out) {
      write_varint(w->out + body - LENGTH_BYTES, w->length - body);
    }
  }
  return TN_OK;
}

tn_status tn__ort_external_read(tn_ort_external *external, tn_source *source, tn_bytes model,
                                tn_error *error) {
  walk w = {.external = external, .source = source, .error = error};
  TN_TRY(walk_message(&w, tn__proto(model.data, model.bytes), MODEL, 0));
  external->model = model;
  if ((w.changed ? w.length : model.bytes) > INT_MAX) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "An ONNX model can hold at most 2 GiB, besides the external weights of its "
                    "main graph. Move its large tensors there.");
  }
  if (!w.changed) {
    return TN_OK;
  }
  external->copy = tn__pages_map(w.length);
  if (!external->copy) {
    return tn__no_memory(error);
  }
  external->model = (tn_bytes){external->copy, w.length};
  w.out = external->copy;
  w.length = 0;
  return walk_message(&w, tn__proto(model.data, model.bytes), MODEL, 0);
}

tn_status tn__ort_external_add(tn_ort_external *external, OrtSessionOptions *options,
                               tn_error *error) {
  for (tn_ort_file *file = external->files; file; file = file->next) {
    char *data = (char *)file->bytes.data;
    if (file->handed_over) {
      ORT_TRY(error, AddExternalInitializersFromFilesInMemory, options, &file->name, &data,
              &file->bytes.bytes, 1);
    }
  }
  return TN_OK;
}

void tn__ort_external_free(tn_ort_external *external) {
  if (external->copy) {
    tn__pages_unmap(external->copy, external->model.bytes);
  }
  tn__arena_free(&external->arena);
}
