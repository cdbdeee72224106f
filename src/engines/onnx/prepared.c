#include "engines/onnx/prepared.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/list.h"
#include "engines/onnx/rewrite.h"
#include "engines/onnx/settings.h"

#define LAYOUT "2" /* goes up whenever these files change */
#define GRAPH "model.onnx"
#define WEIGHTS "weights"
#define NOTES "notes"
#define SAVED_GRAPH "saved.onnx"
#define SAVED_WEIGHTS "saved.weights"

/* Each weight in the file takes a mapping of its own, and shape inference cannot read it. */
#define LEAST_MAPPED "4097"
enum { ALIGNMENT = 256, CHUNK_BYTES = 1 << 20 };
/* Half of what Linux allows a process. With none left, the host could not even start a thread. */
enum { MOST_MAPPINGS = 32 << 10 };
static _Atomic uint32_t mappings;

/* ---- Which loads can be prepared ------------------------------------------------------------- */

static bool starts(const char *key, const char *start) {
  return strncmp(key, start, strlen(start)) == 0;
}

static const char *why_not_with(const char *key) {
  if (strcmp(key, "onnx.custom_ops") == 0) {
    return "It uses custom operators, which may change while the model does not.";
  }
  if (strcmp(key, "onnx.profile") == 0) {
    return "It is being profiled.";
  }
  if (tn__ort_setting_is_about_files(key) || strstr(key, "graph_optimization_level") ||
      strstr(key, "enable_profiling")) {
    return "A setting has ONNX Runtime read, optimize or save the model in a way of its own.";
  }
  return NULL;
}

const char *tn__onnx_why_unprepared(const tn_build *build, tn_writer *key) {
  const tn_load_options *options = build->options;
  if (tn__ort_process.minor < TN_ORT_FIRST_TO_MAP) {
    return "Preparing a model needs ONNX Runtime 1.24 or newer.";
  }
  if (build->format == TN_FORMAT_ORT) {
    return "ONNX Runtime cannot save the packed weights of an .ort file.";
  }
  if (options->delegate_count) {
    return "It names an execution provider, which keeps the weights in a form of its own.";
  }
  if (tn__env("ORT_LOAD_CONFIG_FROM_MODEL")) {
    return "ORT_LOAD_CONFIG_FROM_MODEL lets the model choose how it is optimized.";
  }
  tn__write_text(key, LAYOUT);
  const char *level = "all"; /* so that naming the default finds the same entry */
  for (size_t i = 0; i < options->setting_count; i++) {
    const tn_setting *setting = &options->settings[i];
    const char *why = tn__setting_for("onnx", setting) ? why_not_with(setting->key) : NULL;
    if (why) {
      return why;
    }
    if (starts(setting->key, "onnx.optimization")) {
      level = setting->value;
    } else if (starts(setting->key, "onnx.dimension.") ||
               starts(setting->key, "onnx.denotation.") || starts(setting->key, "onnx.config.")) {
      tn__write(key, setting->key, strlen(setting->key) + 1);
      tn__write(key, setting->value, strlen(setting->value) + 1);
    }
  }
  tn__write_text(key, level);
  return NULL;
}

/* ---- Saving ---------------------------------------------------------------------------------- */

static tn_status file_failure(const char *folder, const char *name, tn_error *error) {
  return tn__fail(error, TN_NOT_FOUND, "Cannot use \"%s\" in \"%s\": %s.", name, folder,
                  tn__os_failure());
}

tn_status tn__ort_prepared_save(const char *folder, OrtSessionOptions *options, tn_error *error) {
  static const char *const entries[][2] = {
      {"session.optimized_model_external_initializers_file_name", SAVED_WEIGHTS},
      {"session.optimized_model_external_initializers_min_size_in_bytes", LEAST_MAPPED},
      {"session.save_external_prepacked_constant_initializers", "1"}};
  char path[TN_PATH_MAX];
  if (!tn__path_join(path, folder, SAVED_GRAPH)) {
    return file_failure(folder, SAVED_GRAPH, error);
  }
  for (size_t i = 0; i < TN_COUNT(entries); i++) {
    ORT_TRY(error, AddSessionConfigEntry, options, entries[i][0], entries[i][1]);
  }
  tn_path_unit native[TN_PATH_MAX];
  TN_TRY(tn__ort_path(path, native, error));
  return ORT_CHECK(error, SetOptimizedModelFilePath, options, native);
}

/* The engine writes its weights end to end. An operator's speed goes by their alignment, and so
 * does the order of some sums. So they are copied to where they lie as they would in its own
 * memory. */
typedef struct {
  tn_ort_rewrite rewrite;
  const char *folder;
  tn_file from, to;
  uint64_t end; /* of what has been placed */
  uint8_t *chunk;
  uint32_t placed;
} moving;

static tn_status unexpected(moving *m) {
  return tn__fail(m->rewrite.error, TN_UNSUPPORTED,
                  "ONNX Runtime saves this model in a form that tenure does not know.");
}

/* An operator may read a little past a weight, which must not lead out of its mapping. */
static uint64_t place(moving *m, uint64_t length) {
  uint64_t at = (m->end + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  while ((at + length - 1) / tn__page_size() != (at + length + TN_PADDING) / tn__page_size()) {
    at += ALIGNMENT;
  }
  m->end = at + length;
  m->placed++;
  return at;
}

/* Appends the new offset to `text`. */
static tn_status move(moving *m, tn_proto offset, tn_proto length, tn_writer *text) {
  uint64_t from, bytes;
  if (!tn__ort_decimal(offset, &from) || !tn__ort_decimal(length, &bytes) || bytes == 0) {
    return unexpected(m);
  }
  char digits[24];
  m->to.position = place(m, bytes);
  snprintf(digits, sizeof digits, "%" PRIu64, m->to.position);
  tn__write_text(text, digits);
  for (uint64_t done = 0, step; m->rewrite.out && done < bytes; done += step) {
    step = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
    if (!tn__file_read_at(&m->from, from + done, m->chunk, step) ||
        !tn__file_write(&m->to, m->chunk, step)) {
      return file_failure(m->folder, WEIGHTS, m->rewrite.error);
    }
  }
  return TN_OK;
}

/* Takes the text up to the first `separator` off `text`, and that too. */
static tn_proto split_off(tn_proto *text, char separator) {
  const uint8_t *found = text->left ? memchr(text->at, separator, text->left) : NULL;
  tn_proto part = tn__proto(text->at, found ? (size_t)(found - text->at) : text->left);
  *text = found ? tn__proto(found + 1, text->left - part.left - 1) : (tn_proto){0};
  return part;
}

/* "KEY|OFFSET;LENGTH;CHECKSUM|...", with a part for each of its buffers. */
static tn_status move_packed(moving *m, tn_proto value, tn_writer *text) {
  tn_proto key = split_off(&value, '|');
  tn__write(text, key.at, key.left);
  while (value.left) {
    tn_proto buffer = split_off(&value, '|');
    tn_proto offset = split_off(&buffer, ';');
    tn_proto rest = buffer;
    tn__write_text(text, "|");
    TN_TRY(move(m, offset, split_off(&buffer, ';'), text));
    tn__write_text(text, ";");
    tn__write(text, rest.at, rest.left);
  }
  return TN_OK;
}

static tn_status move_entry(moving *m, tn_proto tensor, tn_proto entry) {
  tn_proto key = tn__proto_get(entry, 1).bytes, value = tn__proto_get(entry, 2).bytes;
  tn_proto name = key;
  tn_proto kind = split_off(&name, '_');
  tn_writer text = {0};
  tn_status status = TN_OK;
  if (tn__proto_is(key, "location") && tn__proto_is(value, SAVED_WEIGHTS)) {
    tn__write_text(&text, WEIGHTS);
  } else if (tn__proto_is(key, "length")) {
    tn__write(&text, value.at, value.left);
  } else if (tn__proto_is(key, "offset")) {
    status = move(m, value, tn__ort_entry(tensor, "length"), &text);
  } else {
    status = tn__proto_is(kind, "prepacked") ? move_packed(m, value, &text) : unexpected(m);
  }
  if (status == TN_OK && text.failed) {
    status = tn__no_memory(m->rewrite.error);
  }
  if (status == TN_OK) {
    tn__ort_put_entry(&m->rewrite, key, tn__proto(text.data, text.length));
  }
  tn__free(text.data);
  return status;
}

static tn_status move_tensor(tn_ort_rewrite *rewrite, tn_proto tensor, bool of_main_graph) {
  (void)of_main_graph;
  moving *m = TN_CONTAINER(rewrite, moving, rewrite);
  tn_proto rest = tensor;
  const uint8_t *start = rest.at;
  for (tn_field field; tn__proto_next(&rest, &field); start = rest.at) {
    if (field.number == TN_ORT_EXTERNAL_ENTRY) {
      TN_TRY(move_entry(m, tensor, field.bytes));
    } else {
      tn__ort_put(rewrite, start, (size_t)(rest.at - start));
    }
  }
  return tn__ort_entry(tensor, "offset").left ? TN_OK : unexpected(m);
}

static tn_status write_file(const char *folder, const char *name, const void *data, size_t bytes,
                            tn_error *error) {
  char path[TN_PATH_MAX];
  tn_file file;
  if (!tn__path_join(path, folder, name) || !tn__file_create(path, &file)) {
    return file_failure(folder, name, error);
  }
  tn_status status = tn__file_write(&file, data, bytes) ? TN_OK : file_failure(folder, name, error);
  tn__file_close(&file);
  return status;
}

static tn_status move_weights(moving *m, tn_bytes graph) {
  tn_error *error = m->rewrite.error;
  TN_TRY(tn__ort_rewrite(&m->rewrite, graph));
  size_t bytes = m->rewrite.length + CHUNK_BYTES;
  m->chunk = tn__pages_map(bytes);
  if (!m->chunk) {
    return tn__no_memory(error);
  }
  m->rewrite.out = m->chunk + CHUNK_BYTES;
  m->end = m->placed = 0;
  tn_status status = tn__ort_rewrite(&m->rewrite, graph);
  if (status == TN_OK) {
    status = write_file(m->folder, GRAPH, m->rewrite.out, m->rewrite.length, error);
  }
  tn__pages_unmap(m->chunk, bytes);
  return status;
}

static tn_status move_files(const char *folder, tn_bytes graph, uint32_t *placed, tn_error *error) {
  char from[TN_PATH_MAX], to[TN_PATH_MAX];
  moving m = {.rewrite = {.external = move_tensor, .error = error}, .folder = folder};
  if (!tn__path_join(from, folder, SAVED_WEIGHTS) || tn__file_kind(from) == TN_FILE_MISSING) {
    return tn__fail(error, TN_UNSUPPORTED, "It has no weight that is large enough to be mapped.");
  }
  if (!tn__file_open(from, &m.from)) {
    return file_failure(folder, SAVED_WEIGHTS, error);
  }
  bool made = tn__path_join(to, folder, WEIGHTS) && tn__file_create(to, &m.to);
  tn_status status = made ? move_weights(&m, graph) : file_failure(folder, WEIGHTS, error);
  if (made) {
    tn__file_close(&m.to);
  }
  tn__file_close(&m.from);
  tn__file_remove(from);
  *placed = m.placed;
  return status;
}

tn_status tn__ort_prepared_finish(const char *folder, tn_ort_traits traits, tn_error *error) {
  char path[TN_PATH_MAX];
  tn_file file;
  if (!tn__path_join(path, folder, SAVED_GRAPH) || !tn__file_open(path, &file)) {
    return file_failure(folder, SAVED_GRAPH, error);
  }
  tn_bytes graph = {tn__file_map(&file, 0), file.bytes};
  tn_status status = graph.data ? move_files(folder, graph, &traits.mappings, error)
                                : file_failure(folder, SAVED_GRAPH, error);
  tn__pages_unmap((void *)graph.data, graph.bytes);
  tn__file_close(&file);
  tn__file_remove(path);
  uint32_t notes[] = {traits.steady, traits.draws, traits.mappings};
  return status == TN_OK ? write_file(folder, NOTES, notes, sizeof notes, error) : status;
}

/* ---- Loading --------------------------------------------------------------------------------- */

tn_status tn__ort_prepared_open(const char *folder, char path[TN_PATH_MAX], tn_ort_traits *traits,
                                tn_error *error) {
  tn_file file;
  uint32_t notes[3];
  if (!tn__path_join(path, folder, NOTES) || !tn__file_open(path, &file)) {
    return file_failure(folder, NOTES, error);
  }
  tn_status status = tn__file_read(&file, notes, sizeof notes) && tn__path_join(path, folder, GRAPH)
                         ? TN_OK
                         : file_failure(folder, NOTES, error);
  tn__file_close(&file);
  TN_TRY(status);
  *traits = (tn_ort_traits){.steady = notes[0], .draws = notes[1], .mappings = notes[2]};
  return atomic_fetch_add(&mappings, traits->mappings) + traits->mappings > MOST_MAPPINGS
             ? tn__fail(error, TN_UNSUPPORTED,
                        "The engine maps each weight by itself, and this process would have over "
                        "%d such mappings. Suspend or dispose other models.",
                        MOST_MAPPINGS)
             : TN_OK;
}

void tn__ort_prepared_close(const tn_ort_traits *traits) { mappings -= traits->mappings; }

tn_status tn__ort_prepared_graph(tn_source *source, tn_bytes *graph, tn_error *error) {
  return tn__source_map_prepared(source, GRAPH, graph, error);
}
