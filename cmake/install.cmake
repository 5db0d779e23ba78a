# What `make install` and `make deb` hold. Nothing installed names the prefix, so the tree can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

get_target_property(programs programs MANUALLY_ADDED_DEPENDENCIES)
# An OpenFst outside the system's folders is found where it was at build time.
set_target_properties(${programs} buna PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs})

set(man_pages)
set(help_to_man ${CMAKE_CURRENT_LIST_DIR}/help_to_man.awk)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
foreach(program ${programs})
  set(page ${PROJECT_BINARY_DIR}/man/${program}.1)
  add_custom_command(OUTPUT ${page}
    COMMAND ${program} --help 2>&1 |
      awk -v name=${program} -v version=${PROJECT_VERSION} -f ${help_to_man} > ${page}
    DEPENDS ${program} ${help_to_man}
    VERBATIM)
  list(APPEND man_pages ${page})
endforeach()
install(FILES ${man_pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
add_custom_target(installable ALL DEPENDS ${man_pages})
add_dependencies(installable buna)

install(TARGETS buna EXPORT buna INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/buna)
install(EXPORT buna NAMESPACE buna:: FILE buna-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(buna-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/buna-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/buna.pc.in buna.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/buna.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY utils DESTINATION ${CMAKE_INSTALL_DATADIR}/buna USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(FILES README.md COPYING TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY egs/c DESTINATION ${CMAKE_INSTALL_DOCDIR}/egs)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Buna maintainers" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Programs that train, score and export recurrent language models and rescore
lattices with them, among them Kaldi's RNNLM tools; the C library; and the
scripts for Kaldi recipes.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
