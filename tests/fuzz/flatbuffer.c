/* The reader of .tflite files, and the rewriter of those that it takes. */
#include "describe/names.h"
#include "describe/snapshot.h"
#include "engines/tflite_shared/prepared/halves.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  tn_tflite_file file = {0};
  tn_description description = {0};
  tn_info info = {0};
  tn_info *snapshot = NULL;
  char *json = NULL;
  tn_error error;
  if (tn__tflite_read((tn_bytes){data, size}, &file, &description, &error) == TN_OK &&
      tn__order_signatures(&description, TN_ORDER_NAME, &info, &error) == TN_OK &&
      tn__snapshot_info(&info, &snapshot, &error) == TN_OK) {
    tn_info_json(snapshot, &json, &error);
    tn_widened copy = tn__tflite_widen_halves(&file);
    tn__pages_unmap(copy.data, copy.mapped);
  }
  tn_free(json);
  tn_free(snapshot);
  tn__arena_free(&file.arena);
  tn__arena_free(&description.arena);
  return 0;
}
