foreach(page lifetimes memory names)
  include_example(system_manual ${page})
endforeach()

if(NOT TENURE_SANITIZE)
  # With no thread cache, other threads' arenas are reached as they are from glibc 2.42.
  add_test(NAME system_stocked_heap_memory COMMAND system_heap_memory)
  set_tests_properties(system_stocked_heap_memory PROPERTIES LABELS system TIMEOUT 300
                       ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
endif()

add_library(system_statics MODULE system/library/statics.c)
add_dependencies(system_exit system_statics)
target_compile_definitions(system_exit PRIVATE STATICS="$<TARGET_FILE:system_statics>")
target_link_libraries(system_exit PRIVATE core_helpers)

if(NOT TENURE_SANITIZE)
  add_test(NAME system_no_isolation
           COMMAND ${CMAKE_CURRENT_LIST_DIR}/no_isolation ${PROJECT_BINARY_DIR}/no_isolation)
  set_tests_properties(system_no_isolation PROPERTIES LABELS system TIMEOUT 300)
endif()
