# The target library. A firmware project either sets BAREPERF_ARCH and any other option before it
# adds this project, and links bareperf::target, or calls bareperf_add_library() for each variant.

include(library.cmake)

set(BAREPERF_ARCH "" CACHE STRING "The firmware's architecture: a folder of target/arch")
set(BAREPERF_OS baremetal CACHE STRING "The firmware's kernel: a folder of target/os, or none")

if(BAREPERF_ARCH)
  bareperf_add_library(bareperf_target)
  add_library(bareperf::target ALIAS bareperf_target)
endif()
