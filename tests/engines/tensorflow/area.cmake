find_path(TENSORFLOW_HEADERS tensorflow/c/c_api.h REQUIRED NO_DEFAULT_PATH PATHS
          $ENV{TENURE_DEV}/site/tensorflow/include)

add_library(tensorflow_abi OBJECT abi/tensorflow.c)
tenure_internal(tensorflow_abi PRIVATE)
target_include_directories(tensorflow_abi SYSTEM PRIVATE ${TENSORFLOW_HEADERS})

# It links the library as a user's custom operator would.
add_library(tensorflow_plugin MODULE engines/tensorflow/plugin/no_such_op.c)
target_include_directories(tensorflow_plugin SYSTEM PRIVATE ${TENSORFLOW_HEADERS})
target_link_libraries(tensorflow_plugin PRIVATE
                      ${TENSORFLOW_HEADERS}/../libtensorflow_framework.so.2)
add_dependencies(tensorflow_graphs tensorflow_plugin)
target_compile_definitions(tensorflow_graphs PRIVATE PLUGIN="$<TARGET_FILE:tensorflow_plugin>")
include_example(tensorflow_graphs engines/tensorflow)

# These tests borrow the suite's ways to load and run.
target_link_libraries(tensorflow_helpers PUBLIC suite_helpers)

if(NOT TENURE_SANITIZE)
  # Only some processors turn oneDNN on, and it brings an allocator of its own.
  add_test(NAME tensorflow_onednn_memory
           COMMAND ${CMAKE_COMMAND} -E env TF_ENABLE_ONEDNN_OPTS=1
                   $<TARGET_FILE:suite_return_memory> tensorflow *dispose*)
  foreach(first python tenure)
    add_test(NAME tensorflow_beside_${first}
             COMMAND python ${CMAKE_CURRENT_LIST_DIR}/beside_python.py $<TARGET_FILE:tenure> ${first})
  endforeach()
  set_tests_properties(tensorflow_onednn_memory tensorflow_beside_python tensorflow_beside_tenure
                       PROPERTIES LABELS tensorflow TIMEOUT 300)
endif()
