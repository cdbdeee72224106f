# The addon, with the core that it ships. install.js drives this.
cmake_minimum_required(VERSION 3.18)
project(tenure_node LANGUAGES C)

set(NODE_API_INCLUDE "" CACHE PATH "The folder that has node_api.h")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# What is built here is copied out, and must find the library beside itself.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(NOT TARGET tenure) # scripts/dist brings its own
  add_subdirectory(../.. core EXCLUDE_FROM_ALL)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
if(NOT WIN32)
  list(FILTER sources EXCLUDE REGEX "/windows_[^/]*$")
endif()
add_library(tenure_node MODULE ${sources})
set_target_properties(tenure_node PROPERTIES
                      OUTPUT_NAME tenure PREFIX "" SUFFIX .node
                      C_STANDARD 11 C_VISIBILITY_PRESET hidden
                      BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
target_include_directories(tenure_node SYSTEM PRIVATE ${NODE_API_INCLUDE})
target_compile_definitions(tenure_node PRIVATE NAPI_VERSION=8 BUILDING_NODE_EXTENSION)
target_compile_options(tenure_node PRIVATE -Wall -Wextra -Wshadow)
target_link_libraries(tenure_node PRIVATE tenure)
if(APPLE)
  target_link_options(tenure_node PRIVATE LINKER:-undefined,dynamic_lookup)
elseif(NOT WIN32)
  # Node unloads an addon with the last worker that used it, while a job may still have to complete.
  target_link_options(tenure_node PRIVATE LINKER:-z,nodelete)
endif()

add_dependencies(tenure_node tenure_cli tenure_worker)
