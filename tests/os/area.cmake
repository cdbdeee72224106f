foreach(page lifetimes memory names)
  include_example(os_manual ${page})
endforeach()

if(NOT TENURE_SANITIZE)
  # With no thread cache, other threads' heaps are reached as they are from glibc 2.42.
  add_test(NAME os_stocked_heap_memory COMMAND os_heap_memory)
  set_tests_properties(os_stocked_heap_memory PROPERTIES LABELS os TIMEOUT 300
                       ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
endif()

add_library(os_statics MODULE os/library/statics.c)
add_dependencies(os_exit os_statics)
target_compile_definitions(os_exit PRIVATE STATICS="$<TARGET_FILE:os_statics>")
target_link_libraries(os_exit PRIVATE fake_engine)

if(NOT TENURE_SANITIZE)
  add_test(NAME os_no_isolation
           COMMAND ${CMAKE_CURRENT_LIST_DIR}/no_isolation ${PROJECT_BINARY_DIR}/no_isolation)
  set_tests_properties(os_no_isolation PROPERTIES LABELS os TIMEOUT 300)
endif()
