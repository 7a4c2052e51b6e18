find_package(Threads REQUIRED)
pkg_check_modules(HOST_LIBRARIES REQUIRED IMPORTED_TARGET
  fuse3
  libdeflate
  libdw
  libelf
  liblzma
  libtraceevent
  libzstd
  ncursesw
  zlib)

# Everything but the command line, so that unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
set(cli_sources ${sources})
list(FILTER sources EXCLUDE REGEX "/host/(cli/|library/shared\\.c|record/heap/preload/)")
list(FILTER cli_sources INCLUDE REGEX "/host/cli/")
list(FILTER cli_sources EXCLUDE REGEX "/host/cli/(main\\.c|manual/)")

add_library(bareperf_host STATIC ${sources}
  ../target/core/event_name.c ../target/shell/shell_device.c)
set_target_properties(bareperf_host PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(bareperf_host PRIVATE -fno-semantic-interposition)
target_include_directories(bareperf_host PUBLIC . ../format ../include ../target/shell)
target_compile_definitions(bareperf_host PUBLIC _GNU_SOURCE BAREPERF_VERSION="${PROJECT_VERSION}")
target_link_libraries(bareperf_host PUBLIC PkgConfig::HOST_LIBRARIES Threads::Threads iberty m Zydis
                      ${CMAKE_DL_LIBS})
bareperf_strict_warnings(bareperf_host)

# The assembler embeds the page's files, so the compiler does not report them as dependencies.
set(page_folder ${CMAKE_CURRENT_SOURCE_DIR}/view/html/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page_folder}/*)
set_source_files_properties(view/html/page.c PROPERTIES
  OBJECT_DEPENDS "${page_files}" COMPILE_DEFINITIONS PAGE_FOLDER="${page_folder}")

# Each file in cli/commands is one subcommand.
file(GLOB commands CONFIGURE_DEPENDS cli/commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c" "COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT generated/command_list.h CONTENT "${commands}\n")

add_library(bareperf_cli OBJECT ${cli_sources})
target_include_directories(bareperf_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(bareperf_cli PUBLIC bareperf_host)
bareperf_strict_warnings(bareperf_cli)

add_executable(bareperf cli/main.c)
set_target_properties(bareperf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(bareperf PRIVATE bareperf_cli)
bareperf_strict_warnings(bareperf)
install(TARGETS bareperf)

include(library/library.cmake)
include(record/heap/preload/preload.cmake)
if(NOT BAREPERF_SANITIZE)
  include(../packaging/packaging.cmake)
endif()
