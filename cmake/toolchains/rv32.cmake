# RV32IMAC, with GCC and picolibc. In version 2.2 of the ISA the base set includes the CSRs.
set(CMAKE_SYSTEM_PROCESSOR riscv32)
set(BAREPERF_ARCH riscv)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(cpu_flags "-march=rv32imac -mabi=ilp32 -misa-spec=2.2 -mcmodel=medany --specs=picolibc.specs")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
