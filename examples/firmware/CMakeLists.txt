# The demo firmware. Configure it with --toolchain and a file from cmake/toolchains.
cmake_minimum_required(VERSION 3.20)
project(bareperf_demo_firmware C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O2 -g)
add_subdirectory(../boards boards)

bareperf_board_library(profiler TABLE_SIZE 8192)

add_executable(firmware.elf main.c monitor.c)
target_link_libraries(firmware.elf profiler m)
bareperf_embed(firmware.elf)
