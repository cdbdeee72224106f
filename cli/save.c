#include "save.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "npy.h"
#include "system.h"
#include "text.h"
#include "values.h"

enum { LONGEST_STEM = 160 };

/* Never holds '~' or '@', so the suffixes that start with those cannot make two names equal. */
static char *safe_stem(const char *name) {
  char *stem = allocate(LONGEST_STEM + 5, 1);
  stem[0] = '_';
  for (size_t at = 0, length = strlen(name); at < length && at < LONGEST_STEM;) {
    uint32_t character;
    size_t step = utf8_decode(name + at, length - at, &character);
    bool safe = step > 1 ? character >= 0xA0
                         : step && (isalnum((int)character) || (at > 0 && strchr("-.", name[at])));
    if (safe) {
      memcpy(stem + at, name + at, step);
      at += step;
    } else {
      stem[at++] = '_';
    }
  }
  if (is_device_name(stem)) {
    memmove(stem + 1, stem, strlen(stem));
    stem[0] = '_';
  }
  return stem;
}

static bool save_tensor(const char *path, tn_value tensor, tn_error *error) {
  tn_value wide;
  if (!widen(tensor, &wide, error)) {
    return false;
  }
  FILE *file = create_file(path, error);
  if (file) {
    tn_value_info info = look_at(wide);
    npy_write(file, &info);
  }
  tn_value_release(wide);
  return file && close_file(file, path, error);
}

static bool save_value(const char *stem, tn_value value, words *files, tn_error *error) {
  tn_value_info info = look_at(value);
  if (info.kind == TN_KIND_TENSOR) {
    files->items = reallocate(files->items, files->count + 1, sizeof *files->items);
    files->items[files->count] = formatted("%s.npy", stem);
    return save_tensor(files->items[files->count++], value, error);
  }
  bool ok = true;
  for (size_t i = 0; ok && i < info.count; i++) {
    char *item = info.kind == TN_KIND_MAP ? formatted("%s@%s", stem, i ? "values" : "keys")
                                          : formatted("%s@%zu", stem, i);
    ok = save_value(item, info.items[i], files, error);
    free(item);
  }
  return ok;
}

bool save_outputs(const char *folder, const tn_io *outputs, size_t count, words *files,
                  tn_error *error) {
  char **stems = allocate(count, sizeof *stems);
  bool ok = make_folders(folder, error);
  for (size_t i = 0; ok && i < count; i++) {
    stems[i] = safe_stem(outputs[i].name);
    size_t nth = 1;
    for (size_t earlier = 0; earlier < i; earlier++) {
      nth += differ_only_by_case(stems[earlier], stems[i]); /* some file systems ignore case */
    }
    char *name = nth > 1 ? formatted("%s~%zu", stems[i], nth) : formatted("%s", stems[i]);
    char *path = path_in(folder, name);
    free(name);
    ok = save_value(path, outputs[i].value, &files[i], error);
    free(path);
  }
  for (size_t i = 0; i < count; i++) {
    free(stems[i]);
  }
  free(stems);
  return ok;
}
