set(dynamic ${PROJECT_BINARY_DIR}/tests/tflite_models)
add_custom_command(OUTPUT ${dynamic}/gives_nothing.tflite
                   COMMAND ${CMAKE_COMMAND} -E env PYTHONDONTWRITEBYTECODE=1 TF_CPP_MIN_LOG_LEVEL=3
                           $ENV{TENURE_DEV}/venv/bin/python ${CMAKE_CURRENT_LIST_DIR}/models.py ${dynamic}
                   DEPENDS ${CMAKE_CURRENT_LIST_DIR}/models.py)
add_custom_target(litert_models DEPENDS ${dynamic}/gives_nothing.tflite)
add_dependencies(litert_shapes litert_models)
foreach(program engine releases shapes)
  target_link_libraries(litert_${program} PRIVATE tflite_helpers)
endforeach()
target_link_libraries(litert_releases PRIVATE fake_engine)

# The older release that is still accepted.
add_test(NAME litert_engine_on_2.3 COMMAND litert_engine)
add_test(NAME litert_shapes_on_2.3 COMMAND litert_shapes)
add_test(NAME litert_corners_on_2.3 COMMAND tflite_corners "*on litert")
set_tests_properties(litert_engine_on_2.3 litert_shapes_on_2.3 litert_corners_on_2.3
                     PROPERTIES LABELS litert TIMEOUT ${time_limit}
                     ENVIRONMENT TENURE_LITERT=$ENV{TENURE_DEV}/releases/litert-2.3.0)
