/* The reader of the zip that ends a .tflite. */
#include "source/zip.h"

#include "source/inflate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  tn_zip_source source = tn__zip_in_memory(&(tn_buffer){.data = data, .bytes = size});
  tn_zip zip = {0};
  tn_error error;
  tn__zip_list(&source, &zip, &error);
  for (size_t i = 0; i < zip.count; i++) {
    void *file = NULL;
    tn__zip_read(&source, zip.files[i], &file, &error);
    tn__free(file);
  }
  uint8_t inflated[4096];
  tn__inflate(data, size, inflated, sizeof inflated);
  tn__arena_free(&zip.arena);
  return 0;
}
