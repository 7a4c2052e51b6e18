# The test firmware for one board. Its command line chooses what it measures and runs; see main.c.
#
#   slices.elf          plain -O2 -g, with stack slices for the host's unwinder
#   frame-pointers.elf  walks frame pointers on the target
cmake_minimum_required(VERSION 3.20)
project(bareperf_test_firmware C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX_C .elf)
get_filename_component(top ../../.. ABSOLUTE)
get_filename_component(board ${CMAKE_TOOLCHAIN_FILE} NAME_WE)
add_compile_options(-O2 -g)
add_subdirectory(${top}/examples/boards boards)
bareperf_strict_warnings(bareperf_board)

if(BAREPERF_ARCH MATCHES "^(armv7a|aarch64)$")
  set(BAREPERF_CPUS 2)
endif()

function(add_image name)
  bareperf_board_library(${name}_library OS none ${ARGN})
  add_executable(${name} main.c scheduler.c stack_workloads.c task_workloads.c
                         ${top}/examples/firmware/monitor.c)
  target_include_directories(${name} PRIVATE ${top}/examples/firmware)
  target_link_libraries(${name} ${name}_library m)
  bareperf_strict_warnings(${name})
endfunction()

if(NOT board STREQUAL "cortex-a7-clang")
  add_image(slices)
endif()
if(board MATCHES "^(cortex-a7|cortex-a7-clang|cortex-a53|rv64)$")
  add_image(frame-pointers FRAME_POINTERS ON)
  target_compile_options(frame-pointers_library PUBLIC -fno-omit-frame-pointer)
endif()
