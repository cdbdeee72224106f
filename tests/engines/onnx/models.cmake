set(onnx_models ${CMAKE_CURRENT_BINARY_DIR}/onnx_models)
add_custom_command(OUTPUT ${onnx_models}/stamp DEPENDS engines/onnx/models.py
                   COMMAND $ENV{TENURE_DEV}/venv/bin/python
                           ${CMAKE_CURRENT_LIST_DIR}/models.py ${onnx_models})
add_custom_target(onnx_model_files DEPENDS ${onnx_models}/stamp)
add_dependencies(onnx_helpers onnx_model_files)
target_compile_definitions(onnx_helpers PUBLIC ONNX_MODELS="${onnx_models}")
