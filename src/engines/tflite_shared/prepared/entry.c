#include "engines/tflite_shared/prepared/entry.h"

#include <string.h>

#include "engines/tflite_shared/prepared/halves.h"

static void write_word(tn_writer *key, const char *word) { tn__write(key, word, strlen(word) + 1); }

const char *tn__tflite_why_unprepared(const tn_build *build, tn_writer *key) {
  const tn_load_options *options = build->options;
  write_word(key, TN_WEIGHTS_FORMAT);
  for (size_t i = 0; i < options->delegate_count; i++) {
    const char *name = options->delegates[i].name;
    if (strcmp(name, "xnnpack") != 0 && strcmp(name, "cpu") != 0) {
      return "A delegate other than XNNPACK keeps weights in a form of its own.";
    }
    write_word(key, name);
  }
  for (size_t i = 0; i < options->setting_count; i++) {
    if (tn__setting_for("tflite", &options->settings[i])) {
      write_word(key, options->settings[i].key);
      write_word(key, options->settings[i].value);
    }
  }
  return NULL;
}

static bool write_piece(void *file, const void *data, size_t bytes) {
  return tn__file_write(file, data, bytes);
}

static bool write_model(const tn_tflite_base *base, tn_file *file) {
  static const char padding[TN_PADDING];
  return tn__file_write(file, base->file.bytes.data, base->file.bytes.bytes) &&
         tn__file_write(file, padding, sizeof padding);
}

static bool write_weights(const tn_tflite_base *base, tn_file *file) {
  return tn__weights_write(&base->weights, write_piece, file);
}

static tn_status save(const tn_tflite_base *base, const char *folder, const char *name,
                      bool (*write)(const tn_tflite_base *base, tn_file *file), tn_error *error) {
  char path[TN_PATH_MAX];
  tn_file file;
  bool made = tn__path_join(path, folder, name) && tn__file_create(path, &file);
  tn_status status =
      made && write(base, &file)
          ? TN_OK
          : tn__fail(error, TN_NOT_FOUND, "Cannot write in \"%s\": %s.", folder, tn__os_failure());
  if (made) {
    tn__file_close(&file);
  }
  return status;
}

typedef struct {
  void *instance;
  tn_description description;
} trial;

static tn_status try_model(tn_tflite_maker maker, const tn_build *build, tn_bytes model,
                           trial *made, tn_error *error) {
  tn_build plain = *build;
  plain.threads = 1;
  plain.description = &made->description;
  return maker.create(&plain, model, &made->instance, error);
}

static void end_trial(tn_tflite_maker maker, trial *made) {
  if (made->instance) {
    maker.destroy(made->instance);
  }
  tn__arena_free(&made->description.arena);
}

/* If so, the one gives the other's answers to the bit. */
static bool packs_the_same(const tn_tflite_base *one, const tn_tflite_base *other) {
  return one->built && other->built && one->inspector.delegated == other->inspector.delegated &&
         tn__weights_equal(&one->weights, &other->weights);
}

tn_status tn__tflite_prepare(tn_tflite_maker maker, const tn_build *build, const char *folder,
                             tn_error *error) {
  trial given = {0};
  trial widened = {0};
  tn_widened copy = {0};
  tn_status status = try_model(maker, build, (tn_bytes){0}, &given, error);
  const tn_tflite_base *best = given.instance;
  /* A built-in kernel may choose another way for weights that are constant. */
  if (status == TN_OK && best->weights.own_count > 0 && !best->inspector.has_own_product) {
    copy = tn__tflite_widen_halves(&best->file);
  }
  if (copy.data &&
      try_model(maker, build, (tn_bytes){copy.data, copy.bytes}, &widened, NULL) == TN_OK &&
      packs_the_same(best, widened.instance)) {
    best = widened.instance;
  }
  status = status == TN_OK ? save(best, folder, TN_PREPARED_MODEL, write_model, error) : status;
  status = status == TN_OK ? save(best, folder, TN_PREPARED_WEIGHTS, write_weights, error) : status;
  end_trial(maker, &widened);
  end_trial(maker, &given);
  tn__pages_unmap(copy.data, copy.mapped);
  return status;
}
