# Firmware that records its heap and its stacks. tests/e2e/memory runs what this builds.
if(BAREPERF_SANITIZE)
  return()
endif()

include(ExternalProject)
foreach(board cortex-m3 cortex-a7)
  ExternalProject_Add(memory-${board}
    SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/image
    BINARY_DIR ${BAREPERF_FIRMWARE_DIR}/memory/${board}
    CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/toolchains/${board}.cmake
               --log-level=WARNING -DBAREPERF_WERROR=${BAREPERF_WERROR}
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
endforeach()
