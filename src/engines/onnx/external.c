#include "engines/onnx/external.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/list.h"
#include "engines/onnx/rewrite.h"

#define SMALL_BYTES 4096       /* shape inference may need to read a tensor this small */
#define LEAST_MAPPED (4 << 20) /* less is copied, and then no write to a file can harm it */

enum { TENSOR_DIMS = 1, TENSOR_TYPE = 2 };

typedef struct tn_ort_file {
  struct tn_ort_file *next;
  const char *name;
  tn_bytes bytes;
  const char *path; /* from the external's `folder`, if it has one */
  bool handed_over;
} tn_ort_file;

/* The model is walked to find its files, to measure the copy and, if one is needed, to write it. */
typedef struct {
  tn_ort_rewrite rewrite;
  tn_ort_external *external;
  tn_source *source;
  bool changed;
} walk;

static tn_status damaged(walk *w, const char *what) {
  return tn__fail(w->rewrite.error, TN_BAD_MODEL, "The ONNX model is damaged or cut short: %s.",
                  what);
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

static void put_renamed(tn_ort_rewrite *rewrite, tn_proto tensor, const char *name) {
  static const char key[] = "location";
  const uint8_t *start = tensor.at;
  for (tn_field field; tn__proto_next(&tensor, &field); start = tensor.at) {
    if (field.number != TN_ORT_EXTERNAL_ENTRY ||
        !tn__proto_is(tn__proto_get(field.bytes, 1).bytes, key)) {
      tn__ort_put(rewrite, start, (size_t)(tensor.at - start));
    }
  }
  tn__ort_put_entry(rewrite, tn__proto(key, strlen(key)), tn__proto(name, strlen(name)));
}

static void put_inline(tn_ort_rewrite *rewrite, tn_proto tensor, const uint8_t *data,
                       size_t bytes) {
  const uint8_t *start = tensor.at;
  for (tn_field field; tn__proto_next(&tensor, &field); start = tensor.at) {
    if (field.number != TN_ORT_EXTERNAL_ENTRY && field.number != TN_ORT_DATA_LOCATION) {
      tn__ort_put(rewrite, start, (size_t)(tensor.at - start));
    }
  }
  tn__ort_put_header(rewrite, TN_ORT_RAW_DATA, bytes);
  tn__ort_put(rewrite, data, bytes);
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
      return tn__no_memory(w->rewrite.error);
    }
    *file = (tn_ort_file){.next = w->external->files, .name = text};
    TN_TRY(tn__source_map(w->source, text, &file->bytes, w->rewrite.error));
    w->external->files = file;
  }
  *found = file;
  return TN_OK;
}

static tn_status replace(tn_ort_rewrite *rewrite, tn_proto tensor, bool of_main_graph) {
  walk *w = TN_CONTAINER(rewrite, walk, rewrite);
  uint64_t offset, length;
  if (!tn__ort_decimal(tn__ort_entry(tensor, "offset"), &offset) ||
      !tn__ort_decimal(tn__ort_entry(tensor, "length"), &length)) {
    return damaged(w, "the offset or length of a tensor's external data is not a number");
  }
  length = length ? length : length_by_shape(tensor);
  tn_ort_file *file = NULL;
  tn_proto location = tn__ort_entry(tensor, "location");
  TN_TRY(open_file(w, without_leading_dots(location), &file));
  if (offset > file->bytes.bytes || length > file->bytes.bytes - offset) {
    return tn__fail(rewrite->error, TN_BAD_MODEL,
                    "The external data file \"%s\" is cut short: it has %zu bytes, and the model "
                    "reads %llu from offset %llu.",
                    file->name, file->bytes.bytes, (unsigned long long)length,
                    (unsigned long long)offset);
  }
  if (length > SMALL_BYTES && (of_main_graph || w->external->folder)) {
    const char *name = w->external->folder ? file->path : file->name;
    file->handed_over = true;
    w->changed |= !tn__proto_is(location, name);
    put_renamed(rewrite, tensor, name);
  } else {
    w->changed = true;
    put_inline(rewrite, tensor, file->bytes.data + offset, length);
  }
  return TN_OK;
}

/* Sets `folder` to the nearest that has all of the files, unless one is no longer at its path. */
static tn_status find_folder(tn_ort_external *external, tn_source *source, tn_error *error) {
  char folder[TN_PATH_MAX] = "";
  uint64_t bytes = 0;
  for (tn_ort_file *file = external->files; file; file = file->next) {
    bytes += file->bytes.bytes;
  }
  if (bytes < LEAST_MAPPED || tn__ort_process.minor < TN_ORT_FIRST_TO_MAP) {
    return TN_OK;
  }
  for (tn_ort_file *file = external->files; file; file = file->next) {
    file->path = tn__source_path_of(source, file->name);
    if (!file->path || strlen(file->path) >= TN_PLAIN_PATH_MAX) {
      return TN_OK;
    }
    if (file == external->files) {
      snprintf(folder, sizeof folder, "%s", file->path);
      tn__path_to_folder(folder);
    }
    while (!tn__path_within(folder, file->path)) {
      if (!*tn__path_name(folder)) {
        return TN_OK;
      }
      tn__path_to_folder(folder);
    }
  }
  for (tn_ort_file *file = external->files; file; file = file->next) {
    file->path = tn__path_within(folder, file->path);
  }
  external->folder = tn__arena_string(&external->arena, folder);
  return external->arena.failed ? tn__no_memory(error) : TN_OK;
}

/* After a pass that has measured it. */
static tn_status write_copy(tn_ort_external *external, tn_ort_rewrite *rewrite) {
  tn_ort_external before = {.model = external->model, .copy = external->copy};
  rewrite->out = tn__pages_map(rewrite->length);
  if (!rewrite->out) {
    return tn__no_memory(rewrite->error);
  }
  external->copy = rewrite->out;
  external->model = (tn_bytes){rewrite->out, rewrite->length};
  tn_status status = tn__ort_rewrite(rewrite, before.model);
  tn__ort_external_free(&before);
  return status;
}

tn_status tn__ort_external_read(tn_ort_external *external, tn_source *source, tn_bytes model,
                                bool may_map, tn_error *error) {
  walk w = {
      .rewrite = {.external = replace, .error = error}, .external = external, .source = source};
  TN_TRY(tn__ort_rewrite(&w.rewrite, model));
  external->model = model;
  external->draws = w.rewrite.draws;
  TN_TRY(may_map ? find_folder(external, source, error) : TN_OK);
  if (external->folder) {
    w.changed = false;
    TN_TRY(tn__ort_rewrite(&w.rewrite, model));
  }
  if ((w.changed ? w.rewrite.length : model.bytes) > INT_MAX) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "An ONNX model can hold at most 2 GiB, besides the external weights of its "
                    "main graph. Move its large tensors there.");
  }
  return w.changed ? write_copy(external, &w.rewrite) : TN_OK;
}

tn_status tn__ort_external_seed(tn_ort_external *external, tn_error *error) {
  tn_ort_rewrite rewrite = {.seed = tn__now(), .error = error};
  TN_TRY(tn__ort_rewrite(&rewrite, external->model));
  return write_copy(external, &rewrite);
}

tn_status tn__ort_external_add(tn_ort_external *external, OrtSessionOptions *options,
                               tn_error *error) {
  if (external->folder) {
    return ORT_CHECK(error, AddSessionConfigEntry, options,
                     "session.model_external_initializers_file_folder_path", external->folder);
  }
  for (tn_ort_file *file = external->files; file; file = file->next) {
    char *data = (char *)file->bytes.data;
    if (file->handed_over) {
      tn_path_unit name[TN_PATH_MAX];
      TN_TRY(tn__ort_path(file->name, name, error));
      ORT_TRY(error, AddExternalInitializersFromFilesInMemory, options,
              (const tn_path_unit *[]){name}, &data, &file->bytes.bytes, 1);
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
