# The folders follow those of src/. Every <area>/test_<topic>.c is a cmocka program named
# <area>_<topic>. The other C files in its folder are linked in, and an area.cmake there may add
# more. Those named *_memory read the operating system's figures, which mean nothing under a
# sanitizer.
find_library(CMOCKA cmocka REQUIRED)

set(time_limit 300)
if("$ENV{TENURE_LONG}")
  set(time_limit 7200)
endif()

# The library with faults on cue and its internals in reach.
add_library(tenure_testing STATIC ${TENURE_SOURCES})
tenure_internal(tenure_testing PUBLIC)
target_compile_definitions(tenure_testing PUBLIC TN_TESTING)
target_link_libraries(tenure_testing PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC tenure_testing ${CMOCKA})

# An engine that stalls and fails on cue, for the tests of the core's own layers.
add_library(fake_engine STATIC fake/fake.c fake/child.c)
target_link_libraries(fake_engine PUBLIC test_support)
set(core_layers base sched value source describe model api)

# Lets a test include the first C example of docs/<page>.md as "<its file's name>.inc".
function(include_example target page)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCH "```c\n([^`]*)```" matched "${text}")
  get_filename_component(name ${page} NAME)
  file(CONFIGURE OUTPUT manual/${name}.inc CONTENT "${CMAKE_MATCH_1}" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manual)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} * engines/*)
foreach(folder ${folders})
  get_filename_component(area ${folder} NAME)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB shared CONFIGURE_DEPENDS ${folder}/*.c)
  set(helpers test_support)
  if(area IN_LIST core_layers)
    set(helpers fake_engine)
  endif()
  if(programs)
    list(REMOVE_ITEM shared ${programs})
    if(shared)
      add_library(${area}_helpers STATIC ${shared})
      target_link_libraries(${area}_helpers PUBLIC test_support)
      set(helpers ${area}_helpers)
    endif()
  endif()
  foreach(program ${programs})
    string(REGEX REPLACE ".*/test_(.*)\\.c$" "${area}_\\1" name ${program})
    if(TENURE_SANITIZE AND name MATCHES "_memory$")
      continue()
    endif()
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE ${helpers})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${area} TIMEOUT ${time_limit})
  endforeach()
endforeach()
if(NOT TARGET tenure_worker)
  add_custom_target(tenure_worker)
endif()
if(NOT APPLE) # where scripts/setup has not installed the engines' headers
  foreach(folder ${folders})
    include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/area.cmake OPTIONAL)
  endforeach()
endif()
