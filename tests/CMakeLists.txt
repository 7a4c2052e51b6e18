pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Debian's packages of pytest and the linters belong to Debian's Python.
find_program(BAREPERF_PYTHON python3 HINTS /usr/bin REQUIRED)

# Both builds run the same firmware images, which the plain one makes.
set(BAREPERF_FIRMWARE_DIR ${PROJECT_BINARY_DIR}/firmware CACHE PATH "Where test firmware is built")

# Every folder here with a CMakeLists.txt adds its own tests.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
