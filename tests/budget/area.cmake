if(NOT TENURE_SANITIZE)
  set(names tcmalloc mimalloc)
  set(libraries libtcmalloc_minimal.so.4 libmimalloc.so.2)
  foreach(allocator IN ZIP_LISTS names libraries)
    add_test(NAME budget_${allocator_0}_memory COMMAND budget_throngs_memory "many_models*")
    set_tests_properties(budget_${allocator_0}_memory PROPERTIES LABELS budget TIMEOUT ${time_limit}
                         ENVIRONMENT LD_PRELOAD=${allocator_1})
  endforeach()
endif()
