cmake_minimum_required(VERSION 3.18)
project(run C)

find_package(tenure 0.1 REQUIRED)
add_executable(run run.c)
target_link_libraries(run PRIVATE tenure::tenure) # or tenure::tenure_static
