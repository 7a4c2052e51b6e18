# Each port with a stand-in for its kernel: LiteOS-A on a Cortex-A7, and the others on a Cortex-M.
cmake_minimum_required(VERSION 3.20)
project(bareperf_test_ports C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX_C .elf)
get_filename_component(top ../../.. ABSOLUTE CACHE) # a benchmark may name another checkout
add_compile_options(-O2 -g)
add_subdirectory(${top}/examples/boards boards)
include(../standin.cmake)

if(BAREPERF_ARCH STREQUAL "armv7a")
  add_subdirectory(liteos_a)
  return()
endif()

set(selftest ${top}/target/os/template/selftest)
add_library(console OBJECT console.c scheduler.c workloads.c)
target_include_directories(console PUBLIC . ${selftest} ${top}/include ${top}/target/shell)
target_link_libraries(console PRIVATE bareperf_board)
target_link_options(console INTERFACE -Wl,--wrap=bareperf_timer_interrupt)

bareperf_board_library(freertos_library OS freertos SHELL ON)
target_include_directories(freertos_library PUBLIC freertos)
bareperf_board_library(freertos_table_library OS freertos SHELL ON TABLE_SIZE 8192)
target_include_directories(freertos_table_library PUBLIC freertos)

bareperf_add_library(liteos_m_library OS liteos_m SHELL ON CLOCK_BITS 25)
target_sources(liteos_m_library PRIVATE ${top}/target/os/liteos_m/command/liteos_m_command.c)
standin_headers(liteos_m_library liteos_m/standin.h
                los_arch_interrupt.h los_debug.h los_interrupt.h los_mux.h los_task.h los_tick.h
                shell.h show.h uart.h)

bareperf_add_library(template_library OS template SHELL ON CLOCK_BITS 32)

foreach(kernel freertos freertos_table liteos_m template)
  string(REPLACE _table "" face ${kernel})
  target_sources(${kernel}_library PRIVATE ${selftest}/selftest.c)
  add_executable(${kernel} ${face}/${face}_face.c)
  target_link_libraries(${kernel} console ${kernel}_library bareperf_board)
  bareperf_strict_warnings(${kernel})
endforeach()
