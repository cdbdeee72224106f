# The tests marked `plain` read the system's memory figures or use a registry. The others run under
# ASan, and without it only in a long run. The command starts no thread, so ThreadSanitizer has
# nothing to find in it.
if(NOT TENURE_SANITIZE MATCHES "thread")
  set(selection "")
  if(TENURE_SANITIZE)
    set(selection -m "not plain")
  elseif(NOT "$ENV{TENURE_LONG}")
    set(selection -m plain)
  endif()
  add_test(NAME cli COMMAND python3 -m pytest -q ${selection} ${CMAKE_CURRENT_LIST_DIR})
  set_tests_properties(cli PROPERTIES LABELS cli TIMEOUT 600
                       ENVIRONMENT "TENURE_BUILD=${PROJECT_BINARY_DIR}")
endif()
