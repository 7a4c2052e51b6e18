# Cortex-M3, with GCC and newlib.
set(CMAKE_SYSTEM_PROCESSOR cortex-m3)
set(BAREPERF_ARCH cortex_m)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(cpu_flags "-mcpu=cortex-m3 -mthumb")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
