/* Links with cli/list.c, cli/number.c and cli/text.c. The input is a typed list as it is. */
#include "../../cli/list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const tn_dtype wanted[] = {TN_FLOAT32, TN_INT64, TN_UINT64, TN_COMPLEX64, TN_STRING};
  for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
    tn_value tensor;
    tn_error error;
    if (list_parse((const char *)data, size, wanted[i], &tensor, &error)) {
      tn_value_release(tensor);
    }
  }
  return 0;
}
