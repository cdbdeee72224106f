foreach(page lifetimes memory names)
  include_example(system_manual ${page})
endforeach()

if(NOT TENURE_SANITIZE)
  # With no thread cache, other threads' arenas are reached as they are from glibc 2.42.
  add_test(NAME system_stocked_heap_memory COMMAND system_heap_memory)
  set_tests_properties(system_stocked_heap_memory PROPERTIES LABELS system TIMEOUT 300
                       ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
endif()
