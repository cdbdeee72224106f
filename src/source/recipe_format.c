/* A recipe's portable form. Users store it (in pickles), so a field's number never changes. */
#include <stdio.h>
#include <string.h>

#include "base/protobuf.h"
#include "base/writer.h"
#include "source/hash.h"
#include "source/original.h"

static const char MAGIC[] = "tenure recipe\n";
enum { FORMAT_VERSION = 1 };

/* One flat protobuf message. A KEY and a VALUE make a setting, of the DELEGATE before them if there
 * is one; FILE_BYTES and FILE_HASH belong to the FILE_NAME before them. END proves it whole. */
typedef enum {
  VERSION = 1,
  PATH = 2,
  FOLDER = 3,
  NAME = 4,
  ENGINE = 5,
  ENGINE_LIBRARY = 6,
  THREADS = 7,
  ORDER = 8,
  FLAGS = 9,
  MEMORY_CAP = 10,
  IDLE_MS = 11,
  KEY = 12,
  VALUE = 13,
  DELEGATE = 14,
  REQUIRED = 15,
  FILE_NAME = 16,
  FILE_BYTES = 17,
  FILE_HASH = 18,
  SEALED = 19,
  MODEL_BYTES = 20,
  END = 21,
  CACHE = 22,
  CACHE_FOLDER = 23,
  /* Never stored: only between our own processes. */
  FOUND_FOLDER = 100,
  FOUND_FILE = 101,
  FOUND_CACHE = 102,
  FOUND_ENTRY = 103
} field_number;

static void put_varint(tn_writer *out, uint64_t value) {
  do {
    uint8_t byte = (value & 0x7F) | (value > 0x7F ? 0x80 : 0);
    tn__write(out, &byte, 1);
    value >>= 7;
  } while (value);
}

static void put_number(tn_writer *out, field_number number, uint64_t value) {
  put_varint(out, number << 3 | TN_WIRE_VARINT);
  put_varint(out, value);
}

static void put_bytes(tn_writer *out, field_number number, const void *data, size_t bytes) {
  if (data) {
    put_varint(out, number << 3 | TN_WIRE_BYTES);
    put_varint(out, bytes);
    tn__write(out, data, bytes);
  }
}

static void put_text(tn_writer *out, field_number number, const char *text) {
  put_bytes(out, number, text, text ? strlen(text) : 0);
}

static void put_settings(tn_writer *out, const tn_setting *settings, size_t count) {
  for (size_t i = 0; i < count; i++) {
    put_text(out, KEY, settings[i].key);
    put_text(out, VALUE, settings[i].value);
  }
}

typedef struct {
  tn_writer *out;
  uint64_t hash;
} copying;

static bool put_chunk(void *context, const uint8_t *data, size_t bytes) {
  copying *copy = context;
  copy->hash = tn__hash_chunk(copy->hash, data, bytes);
  tn__write(copy->out, data, bytes);
  return true;
}

/* A descriptor means nothing to another process. */
static tn_status put_range(tn_writer *out, const tn_recipe *recipe, tn_error *error) {
  const tn_fingerprint *print = tn__fingerprint_of(recipe, "");
  copying copy = {.out = out};
  put_varint(out, MODEL_BYTES << 3 | TN_WIRE_BYTES);
  put_varint(out, recipe->range.bytes);
  tn_status status = tn__each_chunk(&recipe->range, put_chunk, &copy);
  if (status == TN_OK && print && copy.hash == print->hash) {
    return TN_OK;
  }
  tn__free(out->data);
  return status == TN_NO_MEMORY ? tn__no_memory(error)
                                : tn__original_changed(recipe->options.name, error);
}

static tn_status encode(const tn_recipe *recipe, bool with_places, void **encoded, size_t *bytes,
                        tn_error *error) {
  const tn_load_options *options = &recipe->options;
  tn_writer out = {0};
  tn__write_text(&out, MAGIC);
  put_number(&out, VERSION, FORMAT_VERSION);
  put_text(&out, PATH, options->path);
  put_text(&out, FOLDER, options->folder);
  put_text(&out, NAME, options->name);
  put_text(&out, ENGINE, options->engine);
  put_text(&out, ENGINE_LIBRARY, options->engine_library);
  put_number(&out, THREADS, options->threads);
  put_number(&out, ORDER, options->order);
  put_number(&out, FLAGS, options->flags);
  put_number(&out, MEMORY_CAP, options->memory_cap);
  put_number(&out, IDLE_MS, options->idle_ms);
  if (options->cache) {
    put_number(&out, CACHE, options->cache);
  }
  put_text(&out, CACHE_FOLDER, options->cache_folder);
  put_settings(&out, options->settings, options->setting_count);
  for (size_t i = 0; i < options->delegate_count; i++) {
    put_text(&out, DELEGATE, options->delegates[i].name);
    put_number(&out, REQUIRED, options->delegates[i].required);
    put_settings(&out, options->delegates[i].settings, options->delegates[i].setting_count);
  }
  for (const tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    if (with_places || !tn__recipe_is_range(recipe, file->name)) {
      put_text(&out, FILE_NAME, file->name);
      put_number(&out, FILE_BYTES, file->bytes);
      put_number(&out, FILE_HASH, file->hash);
    }
  }
  put_number(&out, SEALED, recipe->sealed);
  if (with_places) {
    put_text(&out, FOUND_FOLDER, recipe->folder);
    put_text(&out, FOUND_FILE, recipe->file);
    put_text(&out, FOUND_CACHE, recipe->cache);
    put_text(&out, FOUND_ENTRY, recipe->entry);
  }
  put_bytes(&out, MODEL_BYTES, options->bytes.data, options->bytes.bytes);
  TN_TRY(recipe->range.bytes && !with_places ? put_range(&out, recipe, error) : TN_OK);
  put_number(&out, END, 1);
  *bytes = out.failed ? 0 : out.length;
  return tn__writer_finish(&out, encoded, error);
}

tn_status tn__recipe_encode(const tn_recipe *recipe, void **encoded, size_t *bytes,
                            tn_error *error) {
  return encode(recipe, false, encoded, bytes, error);
}

tn_status tn__recipe_pass_on(const tn_recipe *recipe, void **encoded, size_t *bytes,
                             tn_error *error) {
  return encode(recipe, true, encoded, bytes, error);
}

/* Where the next setting, delegate and fingerprint go. */
typedef struct {
  tn_recipe *recipe;
  tn_setting *setting;
  size_t *setting_count;
  tn_delegate *delegates;
  tn_fingerprint *file;
} reader;

static void read_text(reader *in, field_number number, const char *text) {
  tn_load_options *options = &in->recipe->options;
  const char **plain[] = {[PATH] = &options->path,
                          [FOLDER] = &options->folder,
                          [NAME] = &options->name,
                          [ENGINE] = &options->engine,
                          [ENGINE_LIBRARY] = &options->engine_library,
                          [CACHE_FOLDER] = &options->cache_folder};
  if (number < TN_COUNT(plain) && plain[number]) {
    *plain[number] = text;
  } else if (number == FOUND_FOLDER) {
    in->recipe->folder = text;
  } else if (number == FOUND_FILE) {
    in->recipe->file = text;
  } else if (number == FOUND_CACHE) {
    in->recipe->cache = text;
  } else if (number == FOUND_ENTRY) {
    snprintf(in->recipe->entry, sizeof in->recipe->entry, "%s", text);
  } else if (number == KEY) {
    in->setting->key = text;
  } else if (number == VALUE) {
    (in->setting++)->value = text;
    ++*in->setting_count;
  } else if (number == DELEGATE) {
    tn_delegate *delegate = &in->delegates[options->delegate_count++];
    *delegate = (tn_delegate){.name = text, .settings = in->setting};
    in->setting_count = &delegate->setting_count;
  } else if (number == FILE_NAME) {
    /* Appended, so that encoding it again gives the same bytes. */
    tn_fingerprint *file = tn__arena_alloc(&in->recipe->arena, 1, sizeof *file);
    if (file) {
      file->name = text;
      *(in->file ? &in->file->next : &in->recipe->fingerprints) = file;
      in->file = file;
    }
  }
}

static void read_number(reader *in, field_number number, uint64_t value) {
  tn_load_options *options = &in->recipe->options;
  if (number == THREADS) {
    options->threads = (uint32_t)value;
  } else if (number == ORDER) {
    options->order = (tn_order)value;
  } else if (number == FLAGS) {
    options->flags = (uint32_t)value;
  } else if (number == MEMORY_CAP) {
    options->memory_cap = value;
  } else if (number == IDLE_MS) {
    options->idle_ms = value;
  } else if (number == CACHE) {
    options->cache = (tn_cache)value;
  } else if (number == SEALED) {
    in->recipe->sealed = value;
  } else if (number == REQUIRED && options->delegate_count > 0) {
    in->delegates[options->delegate_count - 1].required = value;
  } else if (number == FILE_BYTES && in->file) {
    in->file->bytes = value;
  } else if (number == FILE_HASH && in->file) {
    in->file->hash = value;
  }
}

tn_status tn__recipe_decode(tn_recipe *recipe, const void *encoded, size_t bytes, tn_error *error) {
  size_t magic = sizeof MAGIC - 1;
  bool marked = bytes > magic && memcmp(encoded, MAGIC, magic) == 0;
  tn_proto message =
      marked ? tn__proto((const char *)encoded + magic, bytes - magic) : (tn_proto){0};
  if (tn__proto_get(message, VERSION).integer > FORMAT_VERSION) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "The recipe is from a newer tenure than " TN_VERSION ". Upgrade tenure.");
  }
  if (!tn__proto_get(message, END).integer) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The recipe is cut short, or did not come from tn_model_recipe.");
  }
  tn_arena *arena = &recipe->arena;
  reader in = {
      .recipe = recipe,
      .setting = tn__arena_alloc(arena, tn__proto_count(message, VALUE) + 1, sizeof(tn_setting)),
      .setting_count = &recipe->options.setting_count,
      .delegates = tn__arena_alloc(arena, tn__proto_count(message, DELEGATE), sizeof(tn_delegate))};
  recipe->options.settings = in.setting;
  recipe->options.delegates = in.delegates;
  for (tn_field field; !arena->failed && tn__proto_next(&message, &field);) {
    if (field.type != TN_WIRE_BYTES) {
      read_number(&in, field.number, field.integer);
    } else if (field.number == MODEL_BYTES) {
      recipe->options.bytes = (tn_buffer){.data = field.bytes.at, .bytes = field.bytes.left};
    } else {
      read_text(&in, field.number,
                tn__arena_text(arena, (const char *)field.bytes.at, field.bytes.left));
    }
  }
  return arena->failed ? tn__no_memory(error) : TN_OK;
}
