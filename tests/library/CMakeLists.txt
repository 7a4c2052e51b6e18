# The program of e2e/linux/test_library.py again, with libbareperf's own code under TSan, which
# cannot be combined with ASan. What that code calls in the rest of the host runs under its lock.
if(BAREPERF_SANITIZE)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/host/library/*.c)
list(FILTER sources EXCLUDE REGEX "device[a-z_]*\\.c$")
add_executable(self_under_tsan ../e2e/linux/programs/self.c ${sources})
target_compile_options(self_under_tsan PRIVATE -fsanitize=thread)
target_link_options(self_under_tsan PRIVATE -fsanitize=thread)
target_link_libraries(self_under_tsan PRIVATE bareperf_host)
