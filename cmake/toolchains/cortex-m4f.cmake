# Cortex-M4 with its FPU, with GCC and newlib.
set(CMAKE_SYSTEM_PROCESSOR cortex-m4)
set(BAREPERF_ARCH cortex_m)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(cpu_flags "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
