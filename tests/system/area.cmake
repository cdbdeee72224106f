# The C example on each of these pages of the manual, for test_manual.c to include.
foreach(page lifetimes memory names)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCH "```c\n([^`]*)```" matched "${text}")
  file(CONFIGURE OUTPUT manual/${page}.inc CONTENT "${CMAKE_MATCH_1}" @ONLY)
endforeach()
target_include_directories(system_manual PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manual)
