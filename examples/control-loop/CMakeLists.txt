# The demo of a late control loop. Configure it with --toolchain and a file from cmake/toolchains.
cmake_minimum_required(VERSION 3.20)
project(bareperf_demo_control_loop C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O2 -g)
add_subdirectory(../boards boards)

bareperf_board_library(profiler OS none TABLE_SIZE 8192)

add_executable(control-loop.elf main.c drive.c kernel.c)
target_link_libraries(control-loop.elf profiler)
bareperf_embed(control-loop.elf)
