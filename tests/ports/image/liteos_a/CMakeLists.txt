# classic.elf has two cores and the classic format; stream.elf has one core and the stream.
enable_language(ASM)

function(add_image name main)
  bareperf_add_library(${name}_library OS liteos_a SHELL ON BUFFER_SIZE 400000 MAPPINGS ON
                       FRAME_POINTERS ON ${ARGN})
  target_compile_definitions(${name}_library PUBLIC LOSCFG_KERNEL_HOOK=1)
  target_compile_options(${name}_library PUBLIC -fno-omit-frame-pointer -ffunction-sections)
  target_include_directories(${name}_library PRIVATE
                             $<TARGET_PROPERTY:bareperf_board,INTERFACE_INCLUDE_DIRECTORIES>)
  standin_headers(${name}_library standin.h
                  hal_hwi.h hal_timer.h los_config.h los_hw.h los_hwi.h los_init.h los_printf.h
                  los_process_pri.h los_sched_pri.h los_sys_stack_pri.h los_task.h los_task_pri.h
                  los_tick.h los_vm_dump.h los_vm_map.h los_mux.h los_queue_pri.h los_sem_pri.h)
  add_executable(${name} ${main} kernel.c entry.S)
  target_link_libraries(${name} ${name}_library bareperf_board)
  bareperf_strict_warnings(${name})
endfunction()

add_image(classic main.c CLASSIC_FORMAT ON CPUS 2)
add_image(stream main.c)

# For bench/target/liteos_a.py, with the kernel's own flags. Those include LTO, which this lacks.
add_image(cost cost.c CLASSIC_FORMAT ON)
target_compile_options(cost_library PUBLIC -Oz -fstack-protector-strong -fno-builtin
                                           -fno-strict-aliasing -mno-unaligned-access)
