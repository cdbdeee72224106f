set(TFLITE_HEADERS $ENV{TENURE_DEV}/maven/tensorflow-lite/headers)
# That package's c_api.h includes two headers that it leaves out, for the name of one type.
set(left_out ${PROJECT_BINARY_DIR}/tests/tflite_headers)
file(GENERATE OUTPUT ${left_out}/tensorflow/lite/core/async/c/types.h CONTENT "")
file(GENERATE OUTPUT ${left_out}/tensorflow/lite/core/c/registration_external.h
     CONTENT "typedef struct TfLiteRegistrationExternal TfLiteRegistrationExternal;\n")

add_library(tflite_abi OBJECT abi/tflite.c)
tenure_internal(tflite_abi PRIVATE)
target_include_directories(tflite_abi SYSTEM PRIVATE ${TFLITE_HEADERS} ${left_out})

add_library(tflite_plugin MODULE engines/tflite/plugin/plugin.c)
target_include_directories(tflite_plugin SYSTEM PRIVATE ${TFLITE_HEADERS})

set(corners ${PROJECT_BINARY_DIR}/tests/tflite_models)
add_custom_command(OUTPUT ${corners}/stale_signature.tflite
                   COMMAND ${CMAKE_COMMAND} -E env PYTHONDONTWRITEBYTECODE=1 TF_CPP_MIN_LOG_LEVEL=3
                           $ENV{TENURE_DEV}/venv/bin/python ${CMAKE_CURRENT_LIST_DIR}/models.py ${corners}
                   DEPENDS ${CMAKE_CURRENT_LIST_DIR}/models.py)
add_custom_target(tflite_models DEPENDS ${corners}/stale_signature.tflite)
add_dependencies(tflite_helpers tflite_models tflite_plugin)
