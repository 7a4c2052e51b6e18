# The QEMU board for the toolchain file's processor, as the library bareperf_board.
# A program that links it gets start-up code, a linker script and standard output.
enable_language(ASM)

set(memory memory.ld)
if(BAREPERF_ARCH STREQUAL "cortex_m")
  set(board mps2)
  set(start start.S)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "cortex-m33")
    set(memory memory_an505.ld)
  endif()
elseif(BAREPERF_ARCH STREQUAL "riscv")
  set(board virt_riscv)
  set(start start.S)
elseif(BAREPERF_ARCH MATCHES "^(armv7a|aarch64)$")
  set(board virt_arm)
  set(start start_${BAREPERF_ARCH}.S)
else()
  message(FATAL_ERROR "The boards need --toolchain and one of the files in cmake/toolchains")
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_library(bareperf_board OBJECT common/runtime.c common/libc.c ${board}/board.c ${board}/${start})
target_include_directories(bareperf_board PUBLIC . ${board} PRIVATE common)
target_link_options(bareperf_board INTERFACE -nostartfiles -L${here}/common
                    -T${here}/${board}/${memory} -Wl,--gc-sections,--build-id,-z,noexecstack)
set_target_properties(bareperf_board PROPERTIES
                      INTERFACE_LINK_DEPENDS "${here}/common/sections.ld;${here}/${board}/${memory}")
# The C library calls back into the board, so the board goes in as objects and not as an archive.
target_sources(bareperf_board INTERFACE $<TARGET_OBJECTS:bareperf_board>)
if(BAREPERF_ARCH MATCHES "^(armv7a|cortex_m)$")
  target_link_options(bareperf_board INTERFACE --specs=nosys.specs)
endif()

# Puts the board's half of the port into a target library.
function(bareperf_add_board_port name)
  target_sources(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/common/port.c)
  target_include_directories(${name} PRIVATE
                             $<TARGET_PROPERTY:bareperf_board,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${name} INTERFACE bareperf_board)
  if(BAREPERF_ARCH STREQUAL "riscv")
    target_compile_definitions(${name} PRIVATE BAREPERF_RISCV_EVENTS=1,2) # cycles, instructions
  endif()
endfunction()

# bareperf_board_library(NAME [OPTION value]...)
#
# bareperf_add_library(), with the board's own options and its half of the port.
include(${here}/../../target/library.cmake)
function(bareperf_board_library name)
  if(BAREPERF_ARCH STREQUAL "cortex_m")
    set(BAREPERF_CLOCK_BITS 32)
  endif()
  bareperf_add_library(${name} ${ARGN})
  bareperf_add_board_port(${name})
endfunction()
