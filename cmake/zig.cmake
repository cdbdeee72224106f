# A toolchain file that builds for another system with zig, which scripts/setup installs:
#   . scripts/env; cmake -S . -B build/macos --toolchain cmake/zig.cmake -DZIG_TARGET=aarch64-macos.11.0
# Other targets are x86_64-linux-gnu.2.28, aarch64-linux-gnu.2.28 and x86_64-windows-gnu.
if(NOT ZIG_TARGET MATCHES "^([^-]+)-(linux|macos|windows)")
  message(FATAL_ERROR "Set ZIG_TARGET, such as to aarch64-macos.11.0 or x86_64-linux-gnu.2.28.")
endif()
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_MATCH_1})
if(CMAKE_MATCH_2 STREQUAL "macos")
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_SYSTEM_VERSION 20.0.0)
  # CMake sets this only by asking a Mac, and clears it first. So it reads this file again later.
  set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
  set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_FILE})
  # There is no such tool here, so a program has to be linked with the paths that it will keep.
  set(CMAKE_INSTALL_NAME_TOOL false CACHE FILEPATH "")
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
elseif(CMAKE_MATCH_2 STREQUAL "windows")
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../scripts/windows/run)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG_TARGET)

# CMake wants each tool as one program. What zig builds for a target is kept for every checkout.
function(zig_tool variable name)
  set(path ${CMAKE_BINARY_DIR}/zig/${name})
  list(JOIN ARGN " " options)
  file(CONFIGURE OUTPUT ${path} @ONLY CONTENT [[#!/bin/sh
export ZIG_GLOBAL_CACHE_DIR="$TENURE_DEV/zig-cache" ZIG_LOCAL_CACHE_DIR="$TENURE_DEV/zig-cache"
exec "$TENURE_DEV/site/ziglang/zig" @name@ @options@ "$@"
]])
  file(CHMOD ${path} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${path} CACHE FILEPATH "")
endfunction()

# Unlike clang, it would add debugging information, and checks to code that is not optimized.
zig_tool(CMAKE_C_COMPILER cc -target ${ZIG_TARGET} -g0 -fno-sanitize=undefined)
zig_tool(CMAKE_AR ar)
zig_tool(CMAKE_RANLIB ranlib)
zig_tool(CMAKE_DLLTOOL dlltool)
zig_tool(CMAKE_RC_COMPILER rc)
