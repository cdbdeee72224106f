/* Everything in which the engines differ. */
#include "suite/suite.h"

#define STOPS (STOPS_ON_TOKEN | STOPS_ON_TIME | STOPS_ON_DISPOSE)
#define TFLITE_FORMAT (STATE | SIGNATURES | COMPLEX64 | QUANTIZED | REAL_MODELS)
#define XNNPACK_GREETING "INFO: Created TensorFlow Lite XNNPACK delegate for CPU."

const suite_engine suite_engines[4] = {
    {.name = "onnx",
     .extension = "onnx",
     .features = BFLOAT16 | CONTAINERS | EXTERNAL_DATA | STOPS | EXACT_CAP | REAL_MODELS,
     .main_file = "",
     .single_file = "batch.onnx",
     .real_models = {"ocr_det", "ocr_rec", "minilm"},
     .memory_model = "models/ocr_det.onnx",
     .returned_share = 0.99,
     .residue_mib = 1,
     .load_cost = 2},
    {.name = "tflite",
     .extension = "tflite",
     .features = TFLITE_FORMAT | COMPLEX128,
     .main_file = "",
     .single_file = "batch.tflite",
     .real_models = {"pose_landmark_heavy", "face_detection_short_range"},
     .memory_model = "models/pose_landmark_heavy.tflite",
     .greetings = {XNNPACK_GREETING},
     .returned_share = 0.99,
     .residue_mib = 1,
     .load_cost = 1},
    {.name = "litert",
     .extension = "tflite",
     .features = TFLITE_FORMAT | ANY_SIGNATURE | BFLOAT16 | STOPS,
     .main_file = "",
     .single_file = "batch.tflite",
     .real_models = {"pose_landmark_heavy", "face_detection_short_range"},
     .memory_model = "models/pose_landmark_heavy.tflite",
     .greetings = {XNNPACK_GREETING},
     .returned_share = 0.99,
     .residue_mib = 1,
     .load_cost = 2},
    {.name = "tensorflow",
     .extension = "savedmodel",
     .features = STATE | SIGNATURES | ANY_SIGNATURE | COMPLEX64 | COMPLEX128 | BFLOAT16 |
                 STOPS_ON_TIME | STOPS_ON_DISPOSE,
     .main_file = "/saved_model.pb",
     .single_file = "frozen.pb",
     .memory_model = "made/big.savedmodel",
     .greetings = {"All log messages before absl::InitializeLog()",
                   "oneDNN custom operations are on",
                   "mlir_bridge_pass_util.cc" /* 2.16, of a missing operator */},
     .returned_share = 0.95,
     .residue_mib = 2.5,
     .load_cost = 20},
};
