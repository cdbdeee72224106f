target_link_libraries(remote_helpers PUBLIC suite_helpers)
add_dependencies(remote_helpers tenure_worker)
add_dependencies(api_faults tenure_worker)
include_example(remote_deaths isolation)

if(NOT TENURE_SANITIZE)
  add_test(NAME remote_suite COMMAND ${CMAKE_CURRENT_LIST_DIR}/suite ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(remote_suite PROPERTIES LABELS remote TIMEOUT 7200)
endif()
