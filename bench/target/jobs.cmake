# The libraries `jobs` and `script`: the work that the benchmarks sample.

# Third-party code, from where Debian installs it. Each of stb's headers is also its source.
set(stb /usr/include/stb)
set(duktape /usr/share/duktape)
set(stb_sources ${stb}/stb_image.h ${stb}/stb_image_write.h ${stb}/stb_image_resize.h)
set_source_files_properties(${stb_sources} PROPERTIES LANGUAGE C)
add_library(stb STATIC ${stb_sources})
target_include_directories(stb SYSTEM PUBLIC ${stb})
target_compile_definitions(stb
  PUBLIC STBI_NO_STDIO STBI_WRITE_NO_STDIO
  PRIVATE STB_IMAGE_IMPLEMENTATION STB_IMAGE_WRITE_IMPLEMENTATION STB_IMAGE_RESIZE_IMPLEMENTATION
          STBI_ONLY_JPEG STBI_ONLY_PNG STBI_NO_THREAD_LOCALS)
target_link_libraries(stb PUBLIC m)
add_library(duktape STATIC ${duktape}/duktape.c)
target_include_directories(duktape SYSTEM PUBLIC ${duktape})
target_link_libraries(duktape PUBLIC m)

add_library(jobs STATIC ${CMAKE_CURRENT_LIST_DIR}/firmware/camera.c
                        ${CMAKE_CURRENT_LIST_DIR}/firmware/control.c)
target_link_libraries(jobs PRIVATE stb)
add_library(script STATIC ${CMAKE_CURRENT_LIST_DIR}/firmware/script.c)
target_link_libraries(script PRIVATE duktape)
