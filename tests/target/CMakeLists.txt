# The target library on the host. support/ gives it a port, a processor and a model of the ARMv7 PMU.
find_package(Threads REQUIRED)

# add_target_tests(BUILD TESTS name... [FLAGS flag...] [LINK flag...] [OPTIONS option value...])
function(add_target_tests build)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TESTS;FLAGS;LINK;OPTIONS")
  set(library target_${build})
  bareperf_add_library(${library} ARCH ${CMAKE_CURRENT_SOURCE_DIR}/support/arch OS none
                       ${arg_OPTIONS})
  target_sources(${library} PRIVATE ${PROJECT_SOURCE_DIR}/target/arch/armv7a/armv7a_pmu.c)
  if("lanes" IN_LIST arg_TESTS)
    get_target_property(sources ${library} SOURCES)
    list(TRANSFORM sources REPLACE ".*/core/table\\.c" ${CMAKE_CURRENT_SOURCE_DIR}/support/table_walk.c)
    set_target_properties(${library} PROPERTIES SOURCES "${sources}")
    set_source_files_properties(support/table_walk.c PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  target_compile_options(${library} PUBLIC ${arg_FLAGS})
  target_link_options(${library} PUBLIC ${arg_LINK})
  set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT "threads" IN_LIST arg_TESTS)
    # Calls the machine at every basic block, where it may raise an interrupt.
    target_compile_options(${library} PRIVATE -fsanitize-coverage=trace-pc)
  endif()

  add_library(${library}_support OBJECT support/machine.c support/pmu_model.c support/measuring.c
                                        support/scenes.c)
  target_include_directories(${library}_support PUBLIC support ${PROJECT_SOURCE_DIR}/target
                                                       ${PROJECT_SOURCE_DIR}/format)
  target_link_libraries(${library}_support PUBLIC ${library} target_decoder PkgConfig::CMOCKA)
  foreach(name ${arg_TESTS})
    add_executable(${library}_${name} ${name}_test.c)
    target_compile_options(${library}_${name} PRIVATE -O0)
    target_link_libraries(${library}_${name} ${library}_support Threads::Threads)
    add_test(NAME target/${build}/${name} COMMAND ${library}_${name})
    set_tests_properties(target/${build}/${name} PROPERTIES TIMEOUT 300)
    add_dependencies(target_tests ${library}_${name})
  endforeach()
endfunction()

add_custom_target(target_tests)
add_library(target_decoder STATIC support/decoder.c)

add_target_tests(chains TESTS control sampling counting armv7a_pmu defects ring disturbance freeze
                 timeline OPTIONS FRAME_POINTERS ON CPUS 2 MAPPINGS ON)
add_target_tests(slices TESTS slices ring freeze timeline OPTIONS CLOCK_BITS 32)
add_target_tests(table TESTS lanes ring freeze OPTIONS TABLE_SIZE 1024)
add_target_tests(lean TESTS lean ring FLAGS -Os -DGCC_FRAME_RECORDS
                 OPTIONS FRAME_POINTERS ON EXTRAS OFF BUFFER_SIZE 0)
add_target_tests(minimal TESTS ring FLAGS -Os
                 OPTIONS BACKTRACE OFF EXTRAS OFF HW_PMU OFF SW_PMU OFF COUNTING OFF TASKS OFF)
add_target_tests(command TESTS shell OPTIONS SHELL ON CPUS 8 HW_PMU OFF BACKTRACE OFF)
add_target_tests(classic TESTS classic OPTIONS CLASSIC_FORMAT ON CPUS 2)
add_target_tests(classic_paths TESTS classic OPTIONS CLASSIC_FORMAT ON CPUS 2 MAPPINGS ON)

if(NOT BAREPERF_SANITIZE)
  set(thread_sanitizer -fsanitize=thread) # which cannot be combined with ASan
endif()
add_target_tests(cores TESTS threads FLAGS ${thread_sanitizer} LINK ${thread_sanitizer}
                 OPTIONS FRAME_POINTERS ON CPUS 3)
add_target_tests(classic_cores TESTS threads FLAGS ${thread_sanitizer} LINK ${thread_sanitizer}
                 OPTIONS CLASSIC_FORMAT ON CPUS 3)

if(NOT BAREPERF_SANITIZE)
  set(measure_cost ${BAREPERF_PYTHON} -B ${PROJECT_SOURCE_DIR}/bench/target/budgets.py)
  add_custom_target(target_cost_commands ALL COMMAND ${measure_cost} --configure)
  add_test(NAME target/budgets COMMAND ${measure_cost} --quick --command $<TARGET_FILE:bareperf>)
endif()
