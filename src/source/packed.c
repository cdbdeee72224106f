#include "source/packed.h"

#include <string.h>

#include "base/events.h"
#include "source/original.h"

static bool read_from_file(void *file, uint64_t at, void *into, size_t bytes) {
  return tn__file_read_at(file, at, into, bytes);
}

static bool open_model(const tn_recipe *recipe, tn_file *file, tn_zip_source *source) {
  char path[TN_PATH_MAX];
  if (!tn__path_join(path, recipe->folder, recipe->file) || !tn__file_open(path, file)) {
    return false;
  }
  *source = (tn_zip_source){read_from_file, file, file->bytes};
  return true;
}

static bool is_tflite(const tn_zip_source *source) {
  char start[8];
  return source->bytes >= sizeof start && source->read(source->context, 0, start, sizeof start) &&
         memcmp(start + 4, "TFL3", 4) == 0;
}

tn_status tn__packed_list(tn_packed *packed, const tn_recipe *recipe, tn_error *error) {
  tn_file file = recipe->range;
  tn_zip_source source = file.bytes ? (tn_zip_source){read_from_file, &file, file.bytes}
                                    : tn__zip_in_memory(&recipe->options.bytes);
  if (recipe->file && !open_model(recipe, &file, &source)) {
    return TN_OK; /* the load will say why */
  }
  tn_error why;
  tn_status status = is_tflite(&source) ? tn__zip_list(&source, &packed->zip, &why) : TN_OK;
  if (recipe->file) {
    packed->stamp = tn__file_stamp(&file);
    tn__file_close(&file);
  }
  if (status == TN_NO_MEMORY) {
    return tn__no_memory(error);
  }
  if (status != TN_OK) {
    tn__log(TN_LOG_WARNING, "The files packed in \"%s\" are left out. %s", recipe->options.name,
            why.message);
  }
  return TN_OK;
}

static tn_status find(const tn_zip *zip, const char *name, const tn_packed_file **found,
                      tn_error *error) {
  for (size_t i = 0; i < zip->count; i++) {
    if (strcmp(zip->files[i]->name, name) == 0) {
      *found = zip->files[i];
      return TN_OK;
    }
  }
  tn__error_set(error, TN_NOT_FOUND, "The model has no packed file \"%s\". It has ", name);
  for (size_t i = 0; i < zip->count; i++) {
    tn__error_add(error, "%s\"%s\"", i ? ", " : "", zip->files[i]->name);
  }
  tn__error_add(error, "%s", zip->count ? "." : "none.");
  return TN_NOT_FOUND;
}

/* The checksum says whether these are the bytes that were listed, and the stamp why not. */
static tn_status read_from_path(const tn_packed *packed, const tn_recipe *recipe,
                                const tn_packed_file *wanted, void **data, tn_error *error) {
  tn_zip_source source;
  tn_file file;
  if (!open_model(recipe, &file, &source)) {
    return tn__fail(error, TN_NOT_FOUND, "Cannot read \"%s\" for its packed file \"%s\": %s.",
                    recipe->options.path, wanted->name, tn__os_failure());
  }
  tn_status status = tn__zip_read(&source, wanted, data, error);
  if (status == TN_BAD_MODEL && !tn__file_has_stamp(&file, packed->stamp)) {
    status = tn__fail(error, TN_MODEL_CHANGED,
                      "\"%s\" has changed since the model was loaded, and no longer holds the same "
                      "\"%s\". Load the model again.",
                      recipe->options.path, wanted->name);
  }
  tn__file_close(&file);
  return status;
}

static bool read_from_pin(const tn_recipe *recipe, const tn_packed_file *wanted, void **data) {
  const tn_fingerprint *model = tn__fingerprint_of(recipe, "");
  tn_file file;
  if (!model || !tn__pin_copy(&model->pin, &file)) {
    return false;
  }
  tn_zip_source source = {read_from_file, &file, file.bytes};
  bool read = tn__zip_read(&source, wanted, data, NULL) == TN_OK;
  tn__file_close(&file);
  return read;
}

tn_status tn__packed_read(const tn_packed *packed, const tn_recipe *recipe,
                          const tn_zip_source *own_bytes, const char *name, void **data,
                          size_t *bytes, tn_error *error) {
  const tn_packed_file *wanted = NULL;
  TN_TRY(find(&packed->zip, name, &wanted, error));
  tn_status status = recipe->file ? read_from_path(packed, recipe, wanted, data, error)
                                  : tn__zip_read(own_bytes, wanted, data, error);
  bool moved = status == TN_NOT_FOUND || status == TN_MODEL_CHANGED;
  TN_TRY(moved && read_from_pin(recipe, wanted, data) ? TN_OK : status);
  *bytes = (size_t)wanted->bytes;
  return TN_OK;
}
