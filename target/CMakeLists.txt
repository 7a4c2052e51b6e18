# The target library. A firmware project either sets BAREPERF_ARCH and any other option before it
# adds this project, and links bareperf::target, or calls bareperf_add_library() for each variant.

include(library.cmake)

if(BAREPERF_ARCH)
  bareperf_add_library(bareperf_target)
  add_library(bareperf::target ALIAS bareperf_target)
endif()
