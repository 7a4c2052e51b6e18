# `make fuzz` links the targets with libFuzzer. Any other build replays their seeds.
if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  set(main libfuzzer_main.c)
  add_link_options(-fsanitize=fuzzer)
else()
  set(main replay_main.c)
  add_test(NAME fuzz/seeds COMMAND ${BAREPERF_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                                   --replay ${CMAKE_CURRENT_BINARY_DIR})
endif()

file(GLOB sources CONFIGURE_DEPENDS host/*.c)
add_executable(fuzz_host ${main} choice.c ${sources})
target_include_directories(fuzz_host PRIVATE .)
target_link_libraries(fuzz_host PRIVATE bareperf_host)
target_link_options(fuzz_host PRIVATE
  LINKER:--wrap=mmap,--wrap=munmap,--wrap=tcp_connect,--wrap=send,--wrap=tracefs_root)

bareperf_add_library(fuzz_library ARCH ${PROJECT_SOURCE_DIR}/tests/ports/host/arch OS baremetal
                     SHELL ON HW_PMU OFF BACKTRACE OFF BUFFER_SIZE 2048)
add_executable(fuzz_target ${main} choice.c target/port.c target/targets.c)
target_include_directories(fuzz_target PRIVATE . ${PROJECT_SOURCE_DIR}/target
                                                 ${PROJECT_SOURCE_DIR}/format)
target_link_libraries(fuzz_target PRIVATE fuzz_library)
