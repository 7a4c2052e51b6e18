# The firmware and the libraries behind the cost table. budgets.py builds it for each core.
cmake_minimum_required(VERSION 3.20)
project(bareperf_cost LANGUAGES C)

set(top ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(BAREPERF_WERROR ON)
add_subdirectory(${top}/examples/boards boards)

add_library(decoder OBJECT ${top}/tests/target/support/decoder.c)
target_include_directories(decoder PUBLIC ${top}/tests/target/support)
target_compile_options(decoder PRIVATE -O2)
target_compile_options(bareperf_board PRIVATE -O2)
set_source_files_properties(workload.c PROPERTIES COMPILE_OPTIONS
                            "-fno-inline;-fno-optimize-sibling-calls")

function(add_cost_firmware name frame_pointers)
  bareperf_board_library(${name}_library FRAME_POINTERS ${frame_pointers})
  target_compile_options(${name}_library PUBLIC -O2
                         INTERFACE $<$<BOOL:${frame_pointers}>:-fno-omit-frame-pointer>)
  add_executable(${name} cost.c workload.c)
  target_link_libraries(${name} PRIVATE ${name}_library decoder)
  target_link_options(${name} PRIVATE -Wl,--wrap=bareperf_sample)
endfunction()

# Keeps what the old API, the hooks and the interrupts reach, and nothing of the port.
function(add_sized_library name)
  bareperf_add_library(${name}_library OS none BUFFER_SIZE 20480 ${ARGN})
  target_compile_options(${name}_library PRIVATE -Os -mthumb)
  set(roots LOS_PerfInit LOS_PerfConfig LOS_PerfStart LOS_PerfStop LOS_PerfDataRead
            LOS_PerfNotifyHookReg LOS_PerfFlushHookReg bareperf_timer_interrupt
            bareperf_pmu_interrupt bareperf_arch_event bareperf_task_switched)
  list(TRANSFORM roots PREPEND -Wl,-u,)
  add_custom_command(OUTPUT ${name}.elf DEPENDS ${name}_library VERBATIM
    COMMAND ${CMAKE_C_COMPILER} -mcpu=cortex-a7 -mthumb -nostdlib ${roots} -e LOS_PerfInit
            -Wl,--gc-sections,--unresolved-symbols=ignore-all $<TARGET_FILE:${name}_library> -lgcc
            -o ${name}.elf)
  add_custom_target(${name} ALL DEPENDS ${name}.elf)
endfunction()

add_cost_firmware(slices OFF)
if(BAREPERF_ARCH STREQUAL "armv7a")
  add_cost_firmware(chains ON)
  add_sized_library(full FRAME_POINTERS ON EXTRAS OFF)
  add_sized_library(minimal BACKTRACE OFF EXTRAS OFF HW_PMU OFF SW_PMU OFF COUNTING OFF TASKS OFF)
  add_sized_library(minimal_chains FRAME_POINTERS ON EXTRAS OFF HW_PMU OFF SW_PMU OFF COUNTING OFF
                    TASKS OFF)
  add_sized_library(default)
endif()
