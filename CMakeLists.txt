cmake_minimum_required(VERSION 3.18)

file(STRINGS include/tenure.h version_line REGEX "^#define TN_VERSION \"")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(tenure VERSION ${version} LANGUAGES C
        DESCRIPTION "Run TFLite, ONNX and TensorFlow models, and give the memory back")

option(TENURE_DEVELOP "Build the tests and benchmarks too, with warnings as errors" OFF)
option(TENURE_ISOLATION "Build the worker, in which isolated models run" ON)
set(TENURE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow)
if(TENURE_DEVELOP)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  add_compile_options(-Werror)
endif()
if(TENURE_SANITIZE)
  add_compile_options(-fsanitize=${TENURE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  # A sanitizer looks for C++'s runtime as it starts, long before an engine brings it along.
  add_link_options(-fsanitize=${TENURE_SANITIZE} LINKER:--no-as-needed -lstdc++)
endif()

include(GNUInstallDirs)

include(cmake/system.cmake)

# Gives a target the library's own view of the tree, for the library, its worker and its tests.
function(tenure_internal target scope)
  target_include_directories(${target} ${scope} ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} ${scope} ${TENURE_DEFINITIONS})
endfunction()

add_library(tenure_objects OBJECT ${TENURE_SOURCES})
tenure_internal(tenure_objects PRIVATE)
# clang-tidy sees these files once, as the tests' copy of the library.
set_target_properties(tenure_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(tenure SHARED $<TARGET_OBJECTS:tenure_objects>)
add_library(tenure_static STATIC $<TARGET_OBJECTS:tenure_objects>)
foreach(library tenure tenure_static)
  target_include_directories(${library} INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${TENURE_LIBRARIES})
endforeach()
set_target_properties(tenure_static PROPERTIES OUTPUT_NAME tenure)
# The library never breaks its callers, so its name carries no version, and packages that cannot
# hold links ship one file. The first copy loaded serves the whole process, and stays.
if(WIN32)
  target_compile_definitions(tenure_objects PRIVATE TN_EXPORTING)
  # The DLL keeps its "lib", or it would have the name of .NET's Tenure.dll.
  set_target_properties(tenure PROPERTIES IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
elseif(NOT APPLE) # whose linker and loader do all this unasked
  target_link_options(tenure PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:-Bsymbolic)
endif()

# A run passes through many small files, and inlining across them saves a fifth of our share of a
# tiny call. The static library keeps plain code alone, which any compiler can link.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT TENURE_SANITIZE AND NOT WIN32)
  target_compile_options(tenure_objects PRIVATE -flto -ffat-lto-objects -fno-plt)
  target_link_options(tenure PRIVATE -flto=auto)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64") # where its own way to copy a struct is slow to start
    target_compile_options(tenure_objects PRIVATE -mstringop-strategy=libcall)
    target_link_options(tenure PRIVATE -mstringop-strategy=libcall)
  endif()
  add_custom_command(TARGET tenure_static POST_BUILD VERBATIM
                     COMMAND ${CMAKE_OBJCOPY} -R .gnu.lto_* -R .gnu.debuglto_* $<TARGET_FILE:tenure_static>)
endif()

if(NOT ANDROID AND NOT IOS)
  add_subdirectory(cli)
endif()
if(TENURE_ISOLATION)
  add_subdirectory(worker)
endif()
include(cmake/install.cmake)

if(TENURE_DEVELOP AND NOT TENURE_SYSTEM STREQUAL "Linux")
  add_subdirectory(tests EXCLUDE_FROM_ALL) # tests/os/ports builds and runs those that fit
elseif(TENURE_DEVELOP AND TENURE_ISOLATION) # which the tests need; one builds the form without
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
