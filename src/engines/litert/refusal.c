/* When compiling fails, LiteRT's words are lost with the compiled model. To learn which operator
 * it lacks, this offers it an empty model that lists just one, for each of the file's in turn. */
#include "engines/litert/library.h"

#define MAX_PROBES 512
#define PAIR(low, high) ((uint32_t)(low) | (uint32_t)(high) << 16)

static tn_status has_operator(int32_t builtin, uint32_t version, bool *has, tn_error *error) {
  /* clang-format off */
  _Alignas(TN_ALIGNMENT) const uint32_t probe[] = {
      24, 0x334c4654,                                             /* 0: the root, and "TFL3" */
      PAIR(14, 20), PAIR(4, 8), PAIR(12, 0), PAIR(16, 0),         /* 8: the model's fields */
      16, 3, 12, 16, 20,                                          /* 24: the model */
      1, 32, 1, 52, 1, 76,                                        /* 44: one code, subgraph, buffer */
      PAIR(12, 16), PAIR(4, 0), PAIR(8, 12),                      /* 68: the code's fields */
      12, builtin < 127 ? (uint32_t)builtin : 127, version, (uint32_t)builtin, /* 80: the code */
      PAIR(12, 20), PAIR(4, 8), PAIR(12, 16),                     /* 96: the subgraph's fields */
      12, 16, 12, 8, 4, 0,                                        /* 108: it, and an empty vector */
      PAIR(4, 4), 0, 8,                                           /* 132: the empty buffer */
  };
  /* clang-format on */
  tn_compilation compilation = {0};
  tn_status status = tn__litert_compile((tn_bytes){(const uint8_t *)probe, sizeof probe},
                                        (tn_compile_options){.threads = 1}, &compilation, error);
  *has = compilation.compiled != NULL;
  tn__litert_discard(&compilation);
  return status;
}

tn_status tn__litert_refusal(const tn_tflite_file *file, tn_error *error) {
  tn_flat flat;
  tn_table model = tn__flat_open(&flat, file->bytes.data, file->bytes.bytes);
  tn_vector codes = tn__flat_vector(model, MODEL_OPERATOR_CODES, 4);
  for (size_t i = 0; i < codes.count && i < MAX_PROBES; i++) {
    tn_table code = tn__flat_table_at(codes, i);
    int32_t builtin = tn__tflite_builtin(code);
    int32_t version = (int32_t)tn__flat_scalar(code, CODE_VERSION, 4, 1);
    bool has = true;
    if (builtin != OP_CUSTOM) {
      TN_TRY(has_operator(builtin, (uint32_t)version, &has, error));
    }
    if (!has) {
      return tn__operator_missing(tn__litert_title, tn__tflite_builtin_name(builtin).text,
                                  version > 1 ? version : 1, error);
    }
  }
  if (file->rare_feature) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "%s cannot load a model that has %s. Use the tflite engine.", tn__litert_title,
                    file->rare_feature);
  }
  return tn__fail(
      error, TN_UNSUPPORTED,
      "%s has all of this model's built-in operators, but refused it without saying why. "
      "The tflite engine may name the cause.",
      tn__litert_title);
}
