if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c ${system}/*.c)
add_executable(tenure_cli ${sources})
tenure_internal(tenure_cli PRIVATE)
target_include_directories(tenure_cli PRIVATE .)
# The API comes from the shared library, as any user's does. Given the whole static one, a linker
# may take a second core from that.
add_library(tenure_os STATIC "$<FILTER:$<TARGET_OBJECTS:tenure_objects>,INCLUDE,objects.dir/.*src/os/>")
add_dependencies(tenure_os tenure_objects)
set_target_properties(tenure_os PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(tenure_cli PRIVATE tenure tenure_os ${TENURE_LIBRARIES})
if(WIN32)
  target_link_options(tenure_cli PRIVATE -municode)
endif()
# The same file works in the build folder, in a language's package and under a prefix.
set_target_properties(tenure_cli PROPERTIES
                      OUTPUT_NAME tenure
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "${TENURE_ORIGIN};${TENURE_ORIGIN}/../lib")
