# Firmware as a vendor's tool generates it, for QEMU's mps2-an385. It shares nothing with the rest
# of the tree. A test adds the profiler to a copy, with the code in docs/firmware-quick-start.md.
cmake_minimum_required(VERSION 3.20)
project(plain_firmware C)

add_compile_options(-O2 -g)
add_executable(firmware main.c drivers.c)
target_link_options(firmware PRIVATE -nostartfiles -T${PROJECT_SOURCE_DIR}/firmware.ld)
