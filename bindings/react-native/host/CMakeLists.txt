# hermes_host: our module and the core, beside Android's Hermes. `dev` configures it, with
# toolchain.cmake and with VENDOR set to where vendor/ is built.
cmake_minimum_required(VERSION 3.19)
project(hermes_host LANGUAGES C CXX)

set(TENURE_SYSTEM Android CACHE STRING "" FORCE)
add_subdirectory(../../.. core EXCLUDE_FROM_ALL)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
file(GLOB sources CONFIGURE_DEPENDS *.cpp ../cpp/*.cpp)
add_executable(hermes_host ${sources})
use_android_cxx(hermes_host ${VENDOR})
target_compile_options(hermes_host PRIVATE -Wall -Wextra -Werror -Wno-missing-designated-field-initializers
                       -fpch-instantiate-templates)
target_precompile_headers(hermes_host PRIVATE <jsi/jsi.h> <NitroModules/HybridObject.hpp>
                          <NitroModules/JSIConverter.hpp> <NitroModules/Promise.hpp>)
foreach(library hermesvm jsi NitroModules worklets)
  target_link_libraries(hermes_host PRIVATE ${VENDOR}/lib/lib${library}.so)
endforeach()
target_link_libraries(hermes_host PRIVATE tenure_static)
