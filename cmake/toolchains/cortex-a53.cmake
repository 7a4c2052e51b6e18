# Cortex-A53 in AArch64 state, with picolibc. Debian has no bare-metal GCC for it, so the flags
# take back what its Linux compiler assumes.
set(CMAKE_SYSTEM_PROCESSOR cortex-a53)
set(BAREPERF_ARCH aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(cpu_flags "-mcpu=cortex-a53 -fno-pie -mno-outline-atomics -U__linux__ --specs=picolibc.specs")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -no-pie")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
