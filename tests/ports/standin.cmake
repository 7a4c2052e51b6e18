# standin_headers(TARGET STANDIN NAME...): each NAME, a header of the kernel, includes STANDIN.
function(standin_headers target standin)
  get_filename_component(standin ${standin} ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_headers)
  foreach(name ${ARGN})
    file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "#include \"${standin}\"\n")
  endforeach()
  target_include_directories(${target} PUBLIC ${folder})
endfunction()
