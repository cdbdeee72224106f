cmake_minimum_required(VERSION 3.18)
project(tenure_python LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)

# Excluded, so that the wheel takes only what is named below, and none of the core's install rules.
add_subdirectory(../.. core EXCLUDE_FROM_ALL)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(_native MODULE ${sources})
target_link_libraries(_native PRIVATE tenure Python::NumPy)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow -fno-plt)
set_target_properties(_native PROPERTIES SUFFIX .abi3.so C_STANDARD 11 C_VISIBILITY_PRESET hidden)

foreach(target _native tenure tenure_cli tenure_worker)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL OFF INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${target} DESTINATION tenure)
endforeach()
