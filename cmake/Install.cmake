# `cmake --install`, and two Debian packages from CPack: sonde (the programs) and libsonde-dev (the client library).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS sonde sonde-server COMPONENT programs)
install(DIRECTORY docs/ TYPE DOC COMPONENT programs)
install(DIRECTORY proto/sonde/v1 DESTINATION ${CMAKE_INSTALL_DATADIR}/sonde/proto/sonde COMPONENT programs)
install(FILES deploy/debian/sonde.service DESTINATION lib/systemd/system COMPONENT programs)

foreach(library client stubs messages)
  set_target_properties(sonde_${library} PROPERTIES EXPORT_NAME ${library})
  target_compile_features(sonde_${library} INTERFACE cxx_std_17)
  install(TARGETS sonde_${library} EXPORT sonde COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(DIRECTORY client/cpp/sonde ${PROJECT_BINARY_DIR}/generated/sonde TYPE INCLUDE COMPONENT library
        FILES_MATCHING PATTERN *.h PATTERN log EXCLUDE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sonde)
install(EXPORT sonde NAMESPACE sonde:: FILE sonde-targets.cmake DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(sonde-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/sonde-config.cmake ${PROJECT_BINARY_DIR}/sonde-config-version.cmake DESTINATION ${package_folder}
        COMPONENT library)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sonde project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME sonde)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server, with its dashboard, and the command line.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS "adduser, libopenblas0-pthread")
file(GLOB CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA deploy/debian/p*)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libsonde-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++ client library.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS "libgrpc++-dev, protobuf-compiler-grpc, libprotobuf-dev, libabsl-dev")
include(CPack)
