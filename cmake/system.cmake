# Picks the folders of src/os. A port, or a release call for another allocator, adds a folder there
# and its name here. Sets TENURE_SOURCES and TENURE_DEFINITIONS.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(systems posix linux glibc)
  set(allocators jemalloc tcmalloc mimalloc scudo glibc) # the host's is found among these when it runs
  set(isolation linux/isolation)
else()
  message(FATAL_ERROR "tenure has no port to ${CMAKE_SYSTEM_NAME}.")
endif()

file(GLOB_RECURSE TENURE_SOURCES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER TENURE_SOURCES EXCLUDE REGEX "^src/os/.*/")

list(TRANSFORM allocators REPLACE ".+" "TN_ALLOCATOR(\\0)" OUTPUT_VARIABLE entries)
list(JOIN entries "" entries)
set(TENURE_DEFINITIONS _GNU_SOURCE "TN_ALLOCATORS=${entries}")
if(TENURE_ISOLATION)
  list(APPEND TENURE_DEFINITIONS TN_ISOLATION)
else()
  set(isolation no_isolation)
  list(FILTER TENURE_SOURCES EXCLUDE REGEX "^src/engines/remote/")
endif()

list(TRANSFORM TENURE_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
foreach(folder ${systems} ${allocators} ${isolation})
  file(GLOB sources CONFIGURE_DEPENDS src/os/${folder}/*.c)
  list(APPEND TENURE_SOURCES ${sources})
endforeach()
list(REMOVE_DUPLICATES TENURE_SOURCES)
