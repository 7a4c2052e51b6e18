# Firmware with the faults of planted.c, and each way of taking stacks.
#
#   freertos.elf   the console of tests/ports, on its stand-in kernel, with the unwind table
#   newlib.elf     no kernel and newlib's malloc: slices on a Cortex-M, and on a Cortex-A frame
#                  pointers and two cores
#   nano.elf       the same on a Cortex-M with newlib-nano's malloc
cmake_minimum_required(VERSION 3.20)
project(bareperf_test_memory C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX_C .elf)
get_filename_component(top ../../.. ABSOLUTE)
add_compile_options(-O2 -g)
add_subdirectory(${top}/examples/boards boards)
set(BAREPERF_HEAP_RECORDS ON)
set(BAREPERF_STACK_RECORDS ON)
# The compiler's own account of each frame, which the tests hold the profiler's against.
set_source_files_properties(planted.c PROPERTIES COMPILE_OPTIONS -fstack-usage)

function(add_image name library)
  add_executable(${name} planted.c ${ARGN})
  target_link_libraries(${name} ${library})
  bareperf_strict_warnings(${name})
  set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

if(BAREPERF_ARCH STREQUAL "armv7a")
  bareperf_board_library(newlib_library NEWLIB_HEAP ON FRAME_POINTERS ON CPUS 2 BUFFER_SIZE 262144)
  target_compile_options(newlib_library PUBLIC -fno-omit-frame-pointer)
  add_image(newlib newlib_library newlib_main.c)
  return()
endif()

bareperf_board_library(newlib_library NEWLIB_HEAP ON BUFFER_SIZE 131072)
add_image(newlib newlib_library newlib_main.c)
add_image(nano newlib_library newlib_main.c)
target_link_options(nano PRIVATE --specs=nano.specs)

set(ports ${top}/tests/ports/image)
set(selftest ${top}/target/os/template/selftest)
bareperf_board_library(freertos_library OS freertos SHELL ON TABLE_SIZE 8192)
target_include_directories(freertos_library PUBLIC ${ports}/freertos)
add_image(freertos freertos_library freertos_heap.c ${ports}/console.c ${ports}/scheduler.c
          ${ports}/workloads.c ${ports}/freertos/freertos_face.c ${selftest}/selftest.c)
target_include_directories(freertos PRIVATE ${ports} ${selftest})
target_compile_definitions(freertos PRIVATE ALLOCATE=pvPortMalloc RELEASE=vPortFree)
target_link_options(freertos PRIVATE -Wl,--wrap=bareperf_timer_interrupt,--wrap=system_obey)
