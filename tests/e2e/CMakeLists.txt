# One CTest test for each pytest file.
if(BAREPERF_SANITIZE)
  set(selection -m "not once")
endif()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE "test_(.*)\\.py" "\\1" name e2e/${script})
  add_test(NAME ${name}
           COMMAND ${BAREPERF_PYTHON} -B -m pytest -q ${selection} tests/e2e/${script}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "BAREPERF_BUILD_DIR=${PROJECT_BINARY_DIR};BAREPERF_FIRMWARE_DIR=${BAREPERF_FIRMWARE_DIR}")
  if(BAREPERF_SANITIZE)
    # pytest's status when `once` leaves out every test of a file.
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5)
  endif()
endforeach()

# These judge the ptrace timer, which places less of a program's time while it waits for a CPU.
set_tests_properties(e2e/linux/timer e2e/linux/go PROPERTIES RUN_SERIAL ON)
