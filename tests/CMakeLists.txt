# Each of these guards itself by the option that builds its subject.
foreach(folder io cli bindings/c backends/cuda backends/gles)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
