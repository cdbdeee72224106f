# It carries its own copy of the library, so it needs no search path and no other file.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tenure_worker ${sources})
tenure_internal(tenure_worker PRIVATE)
target_link_libraries(tenure_worker PRIVATE tenure_static)
set_target_properties(tenure_worker PROPERTIES
                      OUTPUT_NAME tenure-worker
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
