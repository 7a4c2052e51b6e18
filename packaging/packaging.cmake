# What `make install` gives besides the command and the library, and the Debian package.
include(CMakePackageConfigHelpers)

add_custom_target(installable ALL)
add_dependencies(installable bareperf bareperf_library)

# The man pages and completions come from a program that has the commands' own tables.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  file(GLOB manual_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/host/cli/manual/*.c)
  add_executable(bareperf_manual ${manual_sources})
  target_link_libraries(bareperf_manual PRIVATE bareperf_cli)
  bareperf_strict_warnings(bareperf_manual)
  add_custom_command(OUTPUT ${manual}/bareperf ${manual}/_bareperf
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man1
    COMMAND bareperf_manual ${manual} ${CMAKE_CURRENT_LIST_DIR}
    DEPENDS bareperf_manual ${CMAKE_CURRENT_LIST_DIR}/completion.bash
            ${CMAKE_CURRENT_LIST_DIR}/completion.zsh
    COMMENT "Writing the man pages and completions")
  target_sources(installable PRIVATE ${manual}/bareperf)

  install(DIRECTORY ${manual}/man1 TYPE MAN)
  install(FILES ${manual}/bareperf DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${manual}/_bareperf DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

write_basic_package_version_file(bareperf-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bareperf-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bareperf)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/bareperf-agent.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)

# dpkg-shlibdeps finds the linked libraries, but not Capstone, which is loaded when it is needed.
pkg_check_modules(CAPSTONE REQUIRED capstone)
string(REGEX MATCH "^[0-9]+" capstone_major ${CAPSTONE_VERSION})

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The bareperf project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler for firmware and Linux programs")
set(CPACK_PACKAGE_DESCRIPTION
    "Records from boards and from Linux, and analyses their recordings and those of
Linux perf. Includes libbareperf, with which a program measures itself.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian-layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libcapstone${capstone_major})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fuse3, libdebuginfod1, libcurl4, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libc6-dbg)
include(CPack)
