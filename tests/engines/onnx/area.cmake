find_path(ONNXRUNTIME_HEADERS onnxruntime_c_api.h REQUIRED NO_DEFAULT_PATH PATHS
          $ENV{TENURE_DEV}/conda/onnxruntime/include/onnxruntime/core/session)

add_library(onnx_abi OBJECT abi/onnx.c)
tenure_internal(onnx_abi PRIVATE)
add_library(onnx_custom_ops MODULE engines/onnx/libraries/custom_ops.c)
foreach(target onnx_abi onnx_custom_ops)
  target_include_directories(${target} SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/models.cmake)
add_dependencies(onnx_helpers onnx_custom_ops)
target_compile_definitions(onnx_helpers PUBLIC CUSTOM_OPS="$<TARGET_FILE:onnx_custom_ops>")

if(NOT TENURE_SANITIZE)
  target_sources(onnx_real_memory PRIVATE ${PROJECT_SOURCE_DIR}/bench/raw/onnx.c)
  target_include_directories(onnx_real_memory PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  foreach(script conformance network prepared)
    add_test(NAME onnx_${script} COMMAND $ENV{TENURE_DEV}/venv/bin/python
             ${CMAKE_CURRENT_LIST_DIR}/${script}.py $<TARGET_FILE:tenure>)
    set_tests_properties(onnx_${script} PROPERTIES LABELS onnx TIMEOUT ${time_limit})
  endforeach()
endif()

# Python's tests compile it for themselves. This tells clang-tidy how to read it.
add_library(onnx_old_stand_in OBJECT EXCLUDE_FROM_ALL engines/onnx/libraries/too_old.c)
