# Cortex-M0+, with GCC and newlib.
set(CMAKE_SYSTEM_PROCESSOR cortex-m0plus)
set(BAREPERF_ARCH cortex_m)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(cpu_flags "-mcpu=cortex-m0plus -mthumb")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
