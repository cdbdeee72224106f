# One platform's binaries: the core, once, and each language's extension. binaries.py drives this.
cmake_minimum_required(VERSION 3.18)
project(tenure_dist LANGUAGES C)

set(RUBIES "" CACHE STRING "The Rubies to build an extension for, such as 3.1;3.2")
set(RUBY_PREFIX "" CACHE STRING "Where each is installed, but for that version at the end")

set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_link_options(-s) # what zig links in would name the folder that zig is in
if(APPLE)
  set(CMAKE_SHARED_MODULE_CREATE_C_FLAGS -dynamiclib) # zig makes no bundles, and dlopen takes either
elseif(WIN32)
  add_compile_options(-fomit-frame-pointer -s) # or each object would hold its own path
else()
  # What Debian's GCC does unasked, and zig does not.
  add_compile_options(-fomit-frame-pointer -fno-plt)
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -pie")
endif()
add_subdirectory(../.. core)
add_subdirectory(../../bindings/python python)
add_subdirectory(../../bindings/node node)

if(APPLE)
  foreach(module _native tenure_node)
    target_link_options(${module} PRIVATE LINKER:-install_name,@rpath/$<TARGET_FILE_NAME:${module}>)
  endforeach()
endif()

# Inlining across files, as in a build by GCC. zig cannot do it for macOS or Windows, or from objects
# that also hold the plain code that the static library needs, so the shared one compiles its own.
if(NOT APPLE AND NOT WIN32)
  set_property(TARGET tenure PROPERTY SOURCES $<TARGET_PROPERTY:tenure_objects,SOURCES>)
  target_include_directories(tenure PRIVATE $<TARGET_PROPERTY:tenure_objects,INCLUDE_DIRECTORIES>)
  target_compile_definitions(tenure PRIVATE $<TARGET_PROPERTY:tenure_objects,COMPILE_DEFINITIONS>)
  target_compile_options(tenure PRIVATE -flto)
  target_link_options(tenure PRIVATE -flto)
endif()

# What extconf.rb builds, with no link to a libruby, which not every Ruby has.
file(GLOB sources CONFIGURE_DEPENDS ../../bindings/ruby/ext/tenure/*.c)
foreach(ruby ${RUBIES})
  set(headers ${RUBY_PREFIX}${ruby}/include/ruby-${ruby}.0)
  file(GLOB configuration ${headers}/*-linux*)
  add_library(ruby_${ruby} MODULE ${sources})
  target_include_directories(ruby_${ruby} SYSTEM PRIVATE ${headers} ${configuration})
  target_link_libraries(ruby_${ruby} PRIVATE tenure)
  set_target_properties(ruby_${ruby} PROPERTIES
                        OUTPUT_NAME native PREFIX "" LIBRARY_OUTPUT_DIRECTORY ruby/${ruby}
                        C_STANDARD 11 C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/../native")
endforeach()
