# Strict warnings for the product's source. `make test` turns them into errors.
function(bareperf_strict_warnings target)
  if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wconversion -Wshadow -Wundef -Wvla -Wformat=2 -Wwrite-strings
      -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough
      $<$<BOOL:${BAREPERF_WERROR}>:-Werror>)
  endif()
endfunction()
