# Builds image/ once for each toolchain file, into BAREPERF_FIRMWARE_DIR/<toolchain>.
if(BAREPERF_SANITIZE)
  return()
endif()

include(ExternalProject)
foreach(board cortex-a7 cortex-a7-thumb cortex-a7-clang cortex-a53
              cortex-m0plus cortex-m3 cortex-m4f cortex-m7 cortex-m33 rv32 rv64)
  ExternalProject_Add(firmware-${board}
    SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/image
    BINARY_DIR ${BAREPERF_FIRMWARE_DIR}/${board}
    CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/toolchains/${board}.cmake
               --log-level=WARNING -DBAREPERF_WERROR=${BAREPERF_WERROR}
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
endforeach()
