# libbareperf-heap.so, which `record --heap` preloads into a command.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_c_source_compiles("#include <dlfcn.h>\nint main(void) { return RTLD_DI_PHDR; }" BAREPERF_HAS_GLIBC_2_36)
unset(CMAKE_REQUIRED_DEFINITIONS)

# The command looks beside itself, as in the build tree, and then where this leads.
file(RELATIVE_PATH from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/bareperf)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/../launch.c PROPERTIES
  COMPILE_DEFINITIONS HEAP_LIBRARY_FOLDER="${from_command}")

if(NOT BAREPERF_HAS_GLIBC_2_36 OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(WARNING "record --heap is left out: it needs glibc 2.36, on x86-64 or AArch64")
  return()
endif()

file(GLOB preload_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(bareperf_heap MODULE ${preload_sources}
  symbol/build_id.c symbol/call_frames.c unwind/frame_program.c)
set_target_properties(bareperf_heap PROPERTIES
  OUTPUT_NAME bareperf-heap C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(bareperf_heap PRIVATE .)
target_compile_definitions(bareperf_heap PRIVATE _GNU_SOURCE)
# It runs inside other programs, so it is never sanitized, and it brings no library of its own. The
# linker drops what the shared files have that would need one.
target_compile_options(bareperf_heap PRIVATE
  -fno-sanitize=all -ffunction-sections -fasynchronous-unwind-tables)
target_link_options(bareperf_heap PRIVATE -fno-sanitize=all LINKER:--gc-sections,-z,defs,-z,now)
bareperf_strict_warnings(bareperf_heap)
add_dependencies(bareperf bareperf_heap)
install(TARGETS bareperf_heap DESTINATION ${CMAKE_INSTALL_LIBDIR}/bareperf)
