# Gives tenure::tenure (shared) and tenure::tenure_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tenure-targets.cmake)
