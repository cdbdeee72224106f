foreach(page lifetimes memory names)
  include_example(os_manual ${page})
endforeach()

if(NOT TENURE_SANITIZE)
  # With no thread cache, other threads' heaps are reached as they are from glibc 2.42.
  add_test(NAME os_stocked_heap_memory COMMAND os_heap_memory)
  set_tests_properties(os_stocked_heap_memory PROPERTIES LABELS os TIMEOUT 300
                       ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

  file(GLOB scudo /usr/lib/llvm-*/lib/clang/*/lib/linux/*scudo_standalone-${CMAKE_SYSTEM_PROCESSOR}.so)
  list(APPEND scudo scudo-is-not-installed)
  list(GET scudo 0 scudo)
  set(names jemalloc tcmalloc mimalloc scudo)
  set(libraries libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2 ${scudo})
  foreach(allocator IN ZIP_LISTS names libraries)
    add_test(NAME os_${allocator_0}_memory COMMAND os_allocator_memory)
    set_tests_properties(os_${allocator_0}_memory PROPERTIES LABELS os TIMEOUT 300
                         ENVIRONMENT LD_PRELOAD=${allocator_1})
  endforeach()
endif()

add_library(os_statics MODULE os/library/statics.c)
add_dependencies(os_exit os_statics)
target_compile_definitions(os_exit PRIVATE STATICS="$<TARGET_FILE:os_statics>")
target_link_libraries(os_exit PRIVATE fake_engine)

if(NOT TENURE_SANITIZE AND "$ENV{TENURE_LONG}") # otherwise Android's build, in os/ports, stands for it
  add_test(NAME os_no_isolation
           COMMAND ${CMAKE_CURRENT_LIST_DIR}/no_isolation ${PROJECT_BINARY_DIR}/no_isolation)
  set_tests_properties(os_no_isolation PROPERTIES LABELS os TIMEOUT 300)
endif()

# Built with the others, and run by tests/os/ports.
add_executable(os_android_app os/library/android_app.c)
target_link_libraries(os_android_app PRIVATE test_support)

# Never built. It tells clang-tidy how to read the other systems' files.
file(GLOB_RECURSE others CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/os/*.c)
list(FILTER others INCLUDE REGEX "/src/os/(bionic|no_[a-z]+|portable|small_pages)/")
add_library(os_others OBJECT EXCLUDE_FROM_ALL ${others} os/library/not_apple.c)
tenure_internal(os_others PRIVATE)
