# Nobody packages cmocka for Windows, so scripts/windows/setup fetches its source.
set(cmocka_source $ENV{TENURE_DEV}/windows/cmocka)
if(NOT EXISTS ${cmocka_source}/src/cmocka.c)
  set_source_files_properties(${cmocka_source}/src/cmocka.c PROPERTIES GENERATED ON) # fails only a test's build
endif()
add_library(cmocka STATIC ${cmocka_source}/src/cmocka.c)
target_include_directories(cmocka SYSTEM PUBLIC ${cmocka_source}/include)
target_compile_definitions(cmocka PRIVATE HAVE_MALLOC_H HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H
                           HAVE_GCC_THREAD_LOCAL_STORAGE)
target_compile_options(cmocka PRIVATE -w -O0)
set(CMOCKA cmocka)

add_compile_options(-O0) # for the tests themselves, which take longer to optimize than to run
file(GLOB support CONFIGURE_DEPENDS support/support.c support/workload.c support/windows/*.c)
list(APPEND folders windows)
