cmake_minimum_required(VERSION 3.18)
project(tenure_python LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)

# Excluded, so that the wheel takes only what is named below, and none of the core's install rules.
if(NOT TARGET tenure) # scripts/dist brings its own
  add_subdirectory(../.. core EXCLUDE_FROM_ALL)
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(_native MODULE ${sources})
target_link_libraries(_native PRIVATE tenure Python::NumPy)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow $<$<PLATFORM_ID:Linux>:-fno-plt>)
set_target_properties(_native PROPERTIES SUFFIX .abi3.so C_STANDARD 11 C_VISIBILITY_PRESET hidden
                      INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

foreach(target _native tenure tenure_cli tenure_worker)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL OFF)
  install(TARGETS ${target} DESTINATION tenure)
endforeach()
