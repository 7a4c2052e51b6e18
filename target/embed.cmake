include_guard(GLOBAL)

# bareperf_embed(TARGET [COMMAND path] [STACK start:end])
#
# Runs `bareperf embed` whenever the executable has been linked. Call it in the folder that adds the
# executable, before any command that makes a .bin or .hex file of it. Without COMMAND, the variable
# BAREPERF_COMMAND names the bareperf command, or else it is looked for in PATH.
function(bareperf_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "COMMAND;STACK" "")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "bareperf_embed(${target}): unknown option or missing value: "
                        "${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT arg_COMMAND)
    find_program(BAREPERF_COMMAND bareperf NO_CMAKE_FIND_ROOT_PATH DOC "The bareperf command")
    if(NOT BAREPERF_COMMAND)
      message(FATAL_ERROR "bareperf_embed(${target}): the bareperf command is not in PATH. "
                          "Install it, or configure with -DBAREPERF_COMMAND=/path/to/bareperf")
    endif()
    set(arg_COMMAND ${BAREPERF_COMMAND})
  endif()
  if(arg_STACK)
    set(flags --stack ${arg_STACK})
  endif()
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
                     COMMAND ${arg_COMMAND} embed ${flags} $<TARGET_FILE:${target}>)
  if(IS_ABSOLUTE ${arg_COMMAND})
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${arg_COMMAND})
  endif()
endfunction()
