# The test firmware for one board. Its command line chooses what it measures and runs; see main.c.
#
#   slices.elf          plain -O2 -g, with stack slices for the host's unwinder
#   table.elf           plain -O2 -g, with room for the unwind table, which the tests embed
#   frame-pointers.elf  walks frame pointers on the target
#   bundle.elf          slices.elf with the library from scripts/bundle.py, not optimised
#   bare.elf            ../bare/main.c, without the library, for sampling from outside
#   bare-kernel.elf     the same, where the variables of its kernel are to be found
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
  add_executable(${name} main.c scheduler.c stack_workloads.c task_workloads.c
                         ${top}/examples/firmware/monitor.c)
  target_include_directories(${name} PRIVATE ${top}/examples/firmware)
  target_link_libraries(${name} ${name}_library m)
  bareperf_strict_warnings(${name})
endfunction()

if(NOT board STREQUAL "cortex-a7-clang")
  bareperf_board_library(slices_library OS none)
  add_image(slices)
endif()

bareperf_board_library(table_library OS none TABLE_SIZE 16384)
add_image(table)

if(board MATCHES "^(cortex-a7|cortex-a7-clang|cortex-a53|rv64)$")
  bareperf_board_library(frame-pointers_library OS none FRAME_POINTERS ON)
  target_compile_options(frame-pointers_library PUBLIC -fno-omit-frame-pointer)
  add_image(frame-pointers)
endif()

if(board MATCHES "^(cortex-a7-thumb|cortex-a53|rv32)$")
  set(bundle ${PROJECT_BINARY_DIR}/bundled)
  add_custom_command(OUTPUT ${bundle}/bareperf.c
                     COMMAND ${top}/scripts/bundle.py ${bundle} --os none
                     DEPENDS ${top}/scripts/bundle.py slices_library)
  add_library(bundle_library STATIC ${bundle}/bareperf.c)
  target_include_directories(bundle_library PUBLIC ${bundle})
  target_compile_options(bundle_library PRIVATE -O0
                         $<$<STREQUAL:${BAREPERF_ARCH},aarch64>:-mgeneral-regs-only>)
  bareperf_strict_warnings(bundle_library)
  bareperf_add_board_port(bundle_library)
  add_image(bundle)
endif()

if(NOT board STREQUAL "cortex-a7-clang")
  foreach(name bare bare-kernel)
    add_executable(${name} ../bare/main.c)
    target_link_libraries(${name} bareperf_board)
    bareperf_strict_warnings(${name})
  endforeach()
  target_compile_definitions(bare PRIVATE pxCurrentTCB=running_block)
endif()

# The demo's main(), the halting benchmark's, and the stepped test's walk, for the linter.
if(board STREQUAL "cortex-a7")
  add_library(demo_main OBJECT ${top}/examples/firmware/main.c)
  target_link_libraries(demo_main slices_library)
  bareperf_strict_warnings(demo_main)
  add_library(halting_main OBJECT ${top}/bench/halting_firmware/main.c)
  target_include_directories(halting_main PRIVATE ${top}/bench/target/firmware)
  target_link_libraries(halting_main bareperf_board)
  bareperf_strict_warnings(halting_main)
  add_library(replay OBJECT ${top}/tests/e2e/symbols/programs/replay.c)
  target_include_directories(replay PRIVATE ${top}/target ${top}/format)
  target_link_libraries(replay table_library)
endif()

# Likewise the control loop, which runs only on this board.
if(board STREQUAL "cortex-m3")
  file(GLOB control_loop_sources ${top}/examples/control-loop/*.c)
  add_library(control_loop OBJECT ${control_loop_sources})
  target_link_libraries(control_loop table_library)
  bareperf_strict_warnings(control_loop)
endif()
