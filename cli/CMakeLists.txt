file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tenure_cli ${sources})
target_compile_definitions(tenure_cli PRIVATE _GNU_SOURCE)
target_link_libraries(tenure_cli PRIVATE tenure m)
# The same file works in the build folder, in a language's package and under a prefix.
set_target_properties(tenure_cli PROPERTIES
                      OUTPUT_NAME tenure
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "${TENURE_ORIGIN};${TENURE_ORIGIN}/../lib")
