# Cortex-A7 in ARM state, with GCC and newlib.
set(CMAKE_SYSTEM_PROCESSOR cortex-a7)
set(BAREPERF_ARCH armv7a)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(cpu_flags "-mcpu=cortex-a7 -marm -mfloat-abi=soft")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
