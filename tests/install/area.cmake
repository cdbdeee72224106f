if(NOT TENURE_SANITIZE)
  add_test(NAME install COMMAND python3 -m pytest -q ${CMAKE_CURRENT_LIST_DIR})
  set_tests_properties(install PROPERTIES LABELS install TIMEOUT 600
                       ENVIRONMENT "TENURE_BUILD=${PROJECT_BINARY_DIR}")
endif()
