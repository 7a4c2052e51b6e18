# The ports against stand-ins for their kernels. tests/e2e/ports runs what this builds.

add_subdirectory(host)

if(NOT BAREPERF_SANITIZE)
  include(ExternalProject)
  foreach(board cortex-m3 cortex-a7-clang)
    ExternalProject_Add(ports-${board}
      SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/image
      BINARY_DIR ${BAREPERF_FIRMWARE_DIR}/ports/${board}
      CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/toolchains/${board}.cmake
                 --log-level=WARNING -DBAREPERF_WERROR=${BAREPERF_WERROR}
      BUILD_ALWAYS ON
      INSTALL_COMMAND "")
  endforeach()
endif()
