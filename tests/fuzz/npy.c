/* Links with cli/npy.c and cli/text.c. The input is a .npy file as it is. */
#include "../../cli/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const tn_dtype wanted[] = {TN_FLOAT32, TN_BFLOAT16, TN_FLOAT8_E5M2, TN_STRING};
  for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
    tn_value tensor;
    tn_error error;
    if (npy_parse(data, size, wanted[i], &tensor, &error)) {
      tn_value_release(tensor);
    }
  }
  return 0;
}
