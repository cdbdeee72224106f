# stored/ holds what version 0.1.0 gave its users, and never changes: its header, its C example, and
# two recipes that it wrote.
add_executable(released_example released/stored/run.c)
target_include_directories(released_example PRIVATE released/stored)
target_link_libraries(released_example PRIVATE $<TARGET_FILE:tenure>)
add_dependencies(released_example tenure)
set_target_properties(released_example PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})
foreach(format onnx tflite)
  add_test(NAME released_example_${format}
           COMMAND released_example $ENV{TENURE_DEV}/made/batch.${format})
  set_tests_properties(released_example_${format} PROPERTIES LABELS released
                       PASS_REGULAR_EXPRESSION "3\n5\n7\n" FAIL_REGULAR_EXPRESSION Sanitizer)
endforeach()
