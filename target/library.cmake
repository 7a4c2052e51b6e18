include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/warnings.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

# bareperf_add_library(NAME [ARCH folder] [OS folder|none] [SHELL ON] [OPTION value]...)
#
# Adds a static library. Each OPTION is a macro of include/bareperf_options.h without its prefix,
# such as `HW_PMU OFF` or `BUFFER_SIZE 4096`. What is not given here comes from the variable
# BAREPERF_<OPTION>, if that is set. ARCH and OS may also be absolute paths to folders of your own.
# The processor's flags come from the toolchain file, or from target_compile_options(NAME ...).
function(bareperf_add_library name)
  set(switches HW_PMU TIMED_PMU SW_PMU CALC_TIME_BY_TICK COUNTING TASKS EXTRAS BACKTRACE
               CLASSIC_FORMAT FRAME_POINTERS MAPPINGS TEXT_FRAMING JITTER TIMELINE_RECORDS
               BUFFER_MODES TASK_COUNTS CUSTOM_EVENTS ACCOUNTS HEAP_RECORDS NEWLIB_HEAP
               STACK_RECORDS)
  set(numbers BUFFER_SIZE CPUS CLOCK_BITS MAX_DEPTH SLICE_BYTES TABLE_SIZE)
  set(keys ARCH OS SHELL ${switches} ${numbers})
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "${keys}" "")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "bareperf_add_library(${name}): unknown option or missing value: "
                        "${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  foreach(key ${keys})
    if(NOT DEFINED arg_${key} AND DEFINED BAREPERF_${key})
      set(arg_${key} ${BAREPERF_${key}})
    endif()
  endforeach()
  if(NOT arg_OS)
    set(arg_OS baremetal)
  endif()

  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  bareperf_find_port(port_folders arch "${arg_ARCH}")
  if(NOT arg_OS STREQUAL "none")
    bareperf_find_port(os_folder os "${arg_OS}")
    list(APPEND port_folders ${os_folder})
  endif()
  if(arg_SHELL)
    list(APPEND port_folders ${root}/shell)
  endif()
  set(patterns ${root}/core ${root}/pmu ${root}/transport ${root}/libc ${port_folders})
  list(TRANSFORM patterns APPEND /*.c)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})

  add_library(${name} STATIC ${sources})
  get_filename_component(top ${root} DIRECTORY)
  target_include_directories(${name} PUBLIC ${top}/include ${port_folders}
                                     PRIVATE ${root} ${top}/format)
  set_target_properties(${name} PROPERTIES C_STANDARD 11)
  target_compile_options(${name} PRIVATE -ffreestanding -ffunction-sections -fdata-sections)
  if(arg_ARCH STREQUAL "aarch64") # kernels do not save the SIMD registers on an interrupt
    target_compile_options(${name} PRIVATE -mgeneral-regs-only)
  endif()
  if(arg_NEWLIB_HEAP) # the C library is searched last, too late to ask for the wrappers
    target_link_options(${name} INTERFACE -Wl,--undefined=__wrap__malloc_r
      -Wl,--wrap=_malloc_r,--wrap=_calloc_r,--wrap=_memalign_r,--wrap=_realloc_r,--wrap=_free_r)
  endif()
  bareperf_strict_warnings(${name})
  foreach(key ${switches})
    if(DEFINED arg_${key})
      target_compile_definitions(${name} PUBLIC BAREPERF_${key}=$<BOOL:${arg_${key}}>)
    endif()
  endforeach()
  foreach(key ${numbers})
    if(DEFINED arg_${key})
      target_compile_definitions(${name} PUBLIC BAREPERF_${key}=${arg_${key}})
    endif()
  endforeach()
endfunction()

function(bareperf_find_port result axis choice)
  set(parent ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${axis})
  get_filename_component(folder "${choice}" ABSOLUTE BASE_DIR ${parent})
  if(choice STREQUAL "" OR NOT IS_DIRECTORY ${folder})
    file(GLOB known RELATIVE ${parent} ${parent}/*)
    list(JOIN known ", " known)
    message(FATAL_ERROR "bareperf: no ${axis} port named '${choice}'; there are: ${known}")
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()
