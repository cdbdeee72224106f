# Built here for the compiler's warnings and the linters. tests/install builds and runs the C
# example as a user would, against an installed tenure.
add_executable(example_c c/run.c)
target_link_libraries(example_c PRIVATE tenure)
