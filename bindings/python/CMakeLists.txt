cmake_minimum_required(VERSION 3.18)
project(tenure_python LANGUAGES C)

if(NOT Python_INCLUDE_DIRS) # scripts/dist names the two folders of headers itself
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
endif()
if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  add_link_options(-static) # Python would not look for GCC's own libraries along PATH
endif()

# Excluded, so that the wheel takes only what is named below, and none of the core's install rules.
if(NOT TARGET tenure) # scripts/dist brings its own
  add_subdirectory(../.. core EXCLUDE_FROM_ALL)
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(_native MODULE ${sources})
target_include_directories(_native SYSTEM PRIVATE ${Python_INCLUDE_DIRS} ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_native PRIVATE tenure)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow $<$<PLATFORM_ID:Linux>:-fno-plt>)
target_link_options(_native PRIVATE $<$<PLATFORM_ID:Darwin>:LINKER:-undefined,dynamic_lookup>)
set_target_properties(_native PROPERTIES PREFIX "" C_STANDARD 11 C_VISIBILITY_PRESET hidden
                      INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
if(WIN32)
  target_sources(_native PRIVATE native/windows/system.c)
  target_compile_definitions(_native PRIVATE MS_WIN64=) # which 3.11 sets only for Microsoft's compiler
  target_link_libraries(_native PRIVATE ${Python_INCLUDE_DIRS}/../libs/python3.lib)
  set_target_properties(_native PROPERTIES SUFFIX .pyd)
else()
  target_sources(_native PRIVATE native/posix/system.c)
  set_target_properties(_native PROPERTIES SUFFIX .abi3.so)
endif()

foreach(target _native tenure tenure_cli tenure_worker)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL OFF)
  install(TARGETS ${target} LIBRARY DESTINATION tenure RUNTIME DESTINATION tenure)
endforeach()
