# Cortex-A7 in ARM state, compiled by clang. GCC links, since it knows where newlib is.
set(CMAKE_SYSTEM_PROCESSOR cortex-a7)
set(BAREPERF_ARCH armv7a)
set(CMAKE_C_COMPILER clang)
set(CMAKE_C_COMPILER_TARGET arm-none-eabi)
set(CMAKE_ASM_COMPILER_TARGET arm-none-eabi)
set(core "-mcpu=cortex-a7 -marm -mfloat-abi=soft")
find_path(NEWLIB_INCLUDE_DIR newlib.h PATHS /usr/lib/arm-none-eabi/include REQUIRED)
set(cpu_flags "${core} -fshort-enums -isystem ${NEWLIB_INCLUDE_DIR}")
set(CMAKE_C_LINK_EXECUTABLE
    "arm-none-eabi-gcc ${core} <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
