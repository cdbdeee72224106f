file(GLOB sources CONFIGURE_DEPENDS *.c raw/*.c)
add_executable(bench_c ${sources} ../tests/support/process.c ../tests/support/workload.c
               ../tests/support/throng.c ../src/base/protobuf.c)
tenure_internal(bench_c PRIVATE)
target_include_directories(bench_c PRIVATE . ../tests)
target_link_libraries(bench_c PRIVATE tenure Threads::Threads ${CMAKE_DL_LIBS} m)
