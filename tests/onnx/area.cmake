find_path(ONNXRUNTIME_HEADERS onnxruntime_c_api.h REQUIRED NO_DEFAULT_PATH PATHS
          $ENV{TENURE_DEV}/conda/onnxruntime/include/onnxruntime/core/session)

add_library(onnx_abi OBJECT abi/onnx.c)
tenure_internal(onnx_abi PRIVATE)
target_include_directories(onnx_abi SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
