# LiteOS-A's driver and its `perf` program, on this machine. Both sides have functions of the same
# names, so the kernel's side is a shared library that hides them.
include(../standin.cmake)
set(target_dir ${PROJECT_SOURCE_DIR}/target)
set(port ${target_dir}/os/liteos_a)

bareperf_add_library(ports_library ARCH ${CMAKE_CURRENT_SOURCE_DIR}/arch OS none
                     HW_PMU OFF TIMED_PMU OFF BACKTRACE OFF BUFFER_SIZE 4096)
add_library(ports_kernel SHARED kernel.c ${port}/device/liteos_a_device.c
                                ${target_dir}/shell/shell_device.c)
set_target_properties(ports_library ports_kernel PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                            C_VISIBILITY_PRESET hidden)
target_link_libraries(ports_kernel PRIVATE ports_library)
target_compile_definitions(ports_kernel INTERFACE
                           $<TARGET_PROPERTY:ports_library,INTERFACE_COMPILE_DEFINITIONS>)
target_include_directories(ports_kernel PUBLIC ${PROJECT_SOURCE_DIR}/include ${port} ${target_dir}
                                               ${PROJECT_SOURCE_DIR}/format ${target_dir}/shell)
standin_headers(ports_kernel standin.h fs/driver.h los_init.h los_mux.h user_copy.h)
bareperf_strict_warnings(ports_kernel)

file(GLOB command_sources CONFIGURE_DEPENDS ${port}/command/*.c ${target_dir}/shell/*.c)
list(FILTER command_sources EXCLUDE REGEX "shell_device")
add_executable(ports_perf system_calls.c ${command_sources} ${target_dir}/core/event_name.c
                          ${target_dir}/transport/text.c)
target_link_libraries(ports_perf ports_kernel
                      -Wl,--wrap=open,--wrap=read,--wrap=ioctl,--wrap=nanosleep)
# A fortified call would go past the wrappers.
target_compile_options(ports_perf PRIVATE -U_FORTIFY_SOURCE)
bareperf_strict_warnings(ports_perf)
set_source_files_properties(system_calls.c PROPERTIES COMPILE_OPTIONS -Wno-missing-prototypes)

add_executable(ports_device_test device_test.c)
target_link_libraries(ports_device_test ports_kernel PkgConfig::CMOCKA)
add_test(NAME ports/device COMMAND ports_device_test)
