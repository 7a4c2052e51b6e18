# The architectures' drivers on the host, against models of their registers. This covers what QEMU
# does not emulate. The expected values are those of the architecture manuals.
function(add_arch_test name source)
  add_executable(arch_${name}_test ${source})
  target_include_directories(arch_${name}_test PRIVATE . ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/format ${PROJECT_SOURCE_DIR}/target)
  target_compile_definitions(arch_${name}_test PRIVATE ${ARGN})
  target_link_libraries(arch_${name}_test PkgConfig::CMOCKA)
  add_test(NAME arch/${name} COMMAND arch_${name}_test)
endfunction()

add_arch_test(aarch64 aarch64_test.c)
add_arch_test(armv7m cortex_m_test.c __ARM_ARCH=7 __ARM_ARCH_ISA_THUMB=2)
add_arch_test(armv8m cortex_m_test.c __ARM_ARCH=8 __ARM_ARCH_ISA_THUMB=2)
add_arch_test(rv32 riscv_test.c __riscv_xlen=32)
add_arch_test(rv64 riscv_test.c __riscv_xlen=64)
