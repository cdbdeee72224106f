target_link_libraries(remote_helpers PUBLIC suite_helpers)
add_dependencies(remote_helpers tenure_worker)
add_dependencies(core_faults tenure_worker)

# The example in the manual, for test_deaths.c to include.
set(page ${PROJECT_SOURCE_DIR}/docs/isolation.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```c\n([^`]*)```" matched "${text}")
file(CONFIGURE OUTPUT manual/isolation.inc CONTENT "${CMAKE_MATCH_1}" @ONLY)
target_include_directories(remote_deaths PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manual)

if(NOT TENURE_SANITIZE)
  add_test(NAME remote_suite COMMAND ${CMAKE_CURRENT_LIST_DIR}/suite ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(remote_suite PROPERTIES LABELS remote TIMEOUT 7200)
endif()
