# The firmware and the libraries behind the cost table. budgets.py configures one folder for each
# core and optimisation level, and builds the targets that it needs.
cmake_minimum_required(VERSION 3.20)
project(bareperf_cost LANGUAGES C ASM)

set(CHECKOUT "" CACHE PATH "The copy of bareperf whose library and boards are measured")
set(LEVEL "" CACHE STRING "The optimisation flag")
set(BUFFER_SIZE "" CACHE STRING "Bytes in the library's buffer")
set(TABLE_SIZE "" CACHE STRING "Bytes of room for the unwind table")

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX_C .elf)
# -g1 gives the same code and call-frame information as -g, in less time.
add_compile_options(${LEVEL} -g1 -ffunction-sections -fdata-sections)
if(BAREPERF_ARCH STREQUAL "armv7a")
  add_compile_options(-fno-omit-frame-pointer)
  add_link_options(-Wl,--wrap=bareperf_timer_interrupt)
  set(meter firmware/meter.c firmware/meter_armv7a.S)
else()
  set(meter firmware/meter.c firmware/meter_cortex_m.c firmware/meter_cortex_m_entry.S)
endif()
add_subdirectory(${CHECKOUT}/examples/boards boards)

include(jobs.cmake)

# The images tasks-BUILD.elf and single-BUILD.elf. The arguments are the library's options.
function(add_images build)
  if(BAREPERF_ARCH STREQUAL "cortex_m")
    bareperf_add_library(${build} OS none CLOCK_BITS 32 BUFFER_SIZE ${BUFFER_SIZE} ${ARGN})
    target_sources(${build} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/firmware/quick_start.c)
    target_link_libraries(${build} INTERFACE bareperf_board)
  else()
    bareperf_board_library(${build} OS none BUFFER_SIZE ${BUFFER_SIZE} ${ARGN})
  endif()
  foreach(system tasks single)
    add_executable(${system}-${build} firmware/${system}.c firmware/main.c firmware/hooks.c ${meter})
    target_link_libraries(${system}-${build} ${build} jobs)
    target_include_directories(${system}-${build} PRIVATE ${CHECKOUT}/target ${CHECKOUT}/format)
  endforeach()
  target_link_libraries(tasks-${build} script)
  target_sources(single-${build} PRIVATE ${CHECKOUT}/target/os/baremetal/baremetal.c)
endfunction()

# The same, as BUILD and as BUILD-masks, whose library tells the meter when it masks interrupts.
function(add_metered_images build)
  add_images(${build} ${ARGN})
  add_images(${build}-masks ${ARGN})
  target_include_directories(${build}-masks BEFORE PRIVATE firmware/masks
                             $<TARGET_PROPERTY:bareperf_board,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

# size-BUILD.elf has what firmware's calls, hooks and interrupts reach, and nothing of the port.
# The library's options may be followed by ROOTS and more functions to keep.
function(add_sized_library build)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" ROOTS)
  set(name size-${build})
  bareperf_add_library(${name}-library OS none CLOCK_BITS 32 BUFFER_SIZE ${BUFFER_SIZE}
                       ${arg_UNPARSED_ARGUMENTS})
  set(roots LOS_PerfInit LOS_PerfConfig LOS_PerfStart LOS_PerfStop LOS_PerfDataRead
            LOS_PerfNotifyHookReg LOS_PerfFlushHookReg bareperf_configure bareperf_start
            bareperf_stop bareperf_read_line bareperf_poll bareperf_cortex_m_regs
            bareperf_timer_interrupt bareperf_arch_event
            bareperf_task_switched bareperf_irq_crossed ${arg_ROOTS})
  list(TRANSFORM roots PREPEND -Wl,-u,)
  separate_arguments(cpu_flags UNIX_COMMAND ${CMAKE_C_FLAGS})
  add_custom_command(OUTPUT ${name}.elf DEPENDS ${name}-library VERBATIM
    COMMAND ${CMAKE_C_COMPILER} ${cpu_flags} -nostdlib ${roots} -e LOS_PerfInit
            -Wl,--gc-sections,--unresolved-symbols=ignore-all $<TARGET_FILE:${name}-library> -lgcc
            -o ${name}.elf)
  add_custom_target(${name} DEPENDS ${name}.elf)
endfunction()

if(BAREPERF_ARCH STREQUAL "armv7a")
  # With an FPU, the codecs seldom call libgcc, which has no frame pointers.
  target_compile_options(stb PRIVATE -mfloat-abi=softfp -mfpu=vfpv4)
  add_images(chains FRAME_POINTERS ON)
  return()
endif()
add_metered_images(slices)
add_executable(timeline firmware/timeline.c ${meter} ${CHECKOUT}/target/os/baremetal/baremetal.c)
target_link_libraries(timeline slices)
target_include_directories(timeline PRIVATE ${CHECKOUT}/target ${CHECKOUT}/format)
add_sized_library(slices)
add_sized_library(waits ROOTS bareperf_span_begin bareperf_span_end bareperf_task_blocks
                  bareperf_task_suspended bareperf_task_readied bareperf_task_ended
                  bareperf_holder_changed bareperf_priority_seen bareperf_ranked_task_switched)
add_sized_library(timer BACKTRACE OFF EXTRAS OFF HW_PMU OFF SW_PMU OFF COUNTING OFF TASKS OFF)
if(TABLE_SIZE)
  add_metered_images(table TABLE_SIZE ${TABLE_SIZE})
  add_sized_library(table TABLE_SIZE ${TABLE_SIZE})
endif()
if(EXISTS ${CHECKOUT}/target/core/heap.c)
  set(heap_options TABLE_SIZE ${TABLE_SIZE} HEAP_RECORDS ON)
  set(heap_roots bareperf_heap_begin_allocation bareperf_heap_end_allocation bareperf_heap_release)
  bareperf_add_library(heap-library OS none CLOCK_BITS 32 BUFFER_SIZE ${BUFFER_SIZE} ${heap_options})
  add_executable(heap firmware/heap.c firmware/quick_start.c ${meter}
                 ${CHECKOUT}/target/os/baremetal/baremetal.c)
  target_link_libraries(heap heap-library bareperf_board)
  target_include_directories(heap PRIVATE ${CHECKOUT}/target ${CHECKOUT}/format)
  add_sized_library(heap ${heap_options} ROOTS ${heap_roots})
  add_sized_library(depth TABLE_SIZE ${TABLE_SIZE} STACK_RECORDS ON ROOTS bareperf_stack_ending)
endif()
