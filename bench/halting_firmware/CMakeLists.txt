# The jobs of ../target/firmware, on third-party code, as the tasks of a firmware without the library.
cmake_minimum_required(VERSION 3.20)
project(bareperf_halting LANGUAGES C ASM)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O2 -g -ffunction-sections -fdata-sections)
add_subdirectory(../../examples/boards boards)
include(../target/jobs.cmake)

add_executable(firmware main.c)
target_include_directories(firmware PRIVATE ../target/firmware)
target_link_libraries(firmware bareperf_board jobs script)
