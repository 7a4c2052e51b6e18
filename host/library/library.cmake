# libbareperf.so: los_perf.h for Linux programs. The linker takes what it needs of the host's code.
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
add_library(bareperf_library SHARED ${CMAKE_CURRENT_LIST_DIR}/shared.c)
set_target_properties(bareperf_library PROPERTIES
  OUTPUT_NAME bareperf EXPORT_NAME bareperf SOVERSION 1 LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(bareperf_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(bareperf_library INTERFACE BAREPERF_LINUX_LIBRARY)
target_link_libraries(bareperf_library PRIVATE bareperf_host)
# nodelete: its thread and its exit handler outlive a dlclose().
target_link_options(bareperf_library PRIVATE
  LINKER:--undefined=LOS_PerfInit,--undefined=bareperf_span_begin
  LINKER:--version-script=${exports},--as-needed,-z,nodelete)
bareperf_strict_warnings(bareperf_library)

file(RELATIVE_PATH include_from_pkgconfig
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/bareperf.pc.in bareperf.pc @ONLY)

install(TARGETS bareperf_library EXPORT bareperf)
install(EXPORT bareperf NAMESPACE bareperf:: FILE bareperf-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bareperf)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bareperf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
