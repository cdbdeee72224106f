target_link_libraries(cache_helpers PUBLIC suite_helpers)
add_dependencies(cache_helpers tenure_worker)

if(NOT TENURE_SANITIZE)
  add_test(NAME cache_suite COMMAND ${CMAKE_CURRENT_LIST_DIR}/suite ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(cache_suite PROPERTIES LABELS cache TIMEOUT 7200)
endif()
