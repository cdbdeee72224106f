# Two components: `runtime` is what a program needs to run, `development` what it needs to build.
include(CMakePackageConfigHelpers)

set(TENURE_FLAT_DIR "" CACHE STRING
    "Install the runtime files side by side in this folder (under the prefix, unless absolute)")
if(TENURE_FLAT_DIR)
  set(library_dir ${TENURE_FLAT_DIR})
  set(command_dir ${TENURE_FLAT_DIR})
elseif(WIN32) # where a program finds a library only beside itself
  set(library_dir ${CMAKE_INSTALL_BINDIR})
  set(command_dir ${CMAKE_INSTALL_BINDIR})
else()
  set(library_dir ${CMAKE_INSTALL_LIBDIR})
  set(command_dir ${CMAKE_INSTALL_BINDIR})
endif()

# How to get from one installed folder to another, so that the whole tree can be moved.
function(tenure_path_between result from to)
  get_filename_component(from "${from}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  get_filename_component(to "${to}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  file(RELATIVE_PATH path "${from}" "${to}")
  string(REGEX REPLACE "/$" "" path "${path}")
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

install(TARGETS tenure tenure_static EXPORT tenure
        LIBRARY DESTINATION ${library_dir} COMPONENT runtime
        RUNTIME DESTINATION ${library_dir} COMPONENT runtime
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT development)
if(TARGET tenure_cli)
  tenure_path_between(to_library ${command_dir} ${library_dir})
  if(to_library AND NOT to_library STREQUAL "../lib")
    set_property(TARGET tenure_cli APPEND PROPERTY INSTALL_RPATH "${TENURE_ORIGIN}/${to_library}")
  endif()
  install(TARGETS tenure_cli RUNTIME DESTINATION ${command_dir} COMPONENT runtime)
endif()
# The library looks for its worker in its own folder.
if(TARGET tenure_worker)
  install(TARGETS tenure_worker RUNTIME DESTINATION ${library_dir} COMPONENT runtime)
endif()

install(FILES include/tenure.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT development)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT development)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenure)
install(EXPORT tenure NAMESPACE tenure:: FILE tenure-targets.cmake DESTINATION ${package_dir}
        COMPONENT development)
write_basic_package_version_file(package/tenure-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/tenure-config.cmake ${PROJECT_BINARY_DIR}/package/tenure-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)

set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(WIN32)
  set(library_dir ${CMAKE_INSTALL_LIBDIR}) # of the one to link with
endif()
tenure_path_between(pkgconfig_to_library ${pkgconfig_dir} ${library_dir})
tenure_path_between(pkgconfig_to_header ${pkgconfig_dir} ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(cmake/tenure.pc.in package/tenure.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/tenure.pc DESTINATION ${pkgconfig_dir}
        COMPONENT development)
