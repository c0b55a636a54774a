# The file formats. They serve the command, and are no part of the installed library.
if(NOT UNIX)
  message(STATUS "restride: the command needs POSIX file mapping, and is not built")
  return()
endif()

add_library(restride_io STATIC
  bytes.cpp descriptor.cpp input_file.cpp line_reader.cpp mapping.cpp npy.cpp npy_dtype.cpp
  output_file.cpp safetensors.cpp safetensors_json.cpp temporary_path.cpp tns.cpp tns_line.cpp)
restride_target_settings(restride_io)
restride_use_internals(restride_io)
restride_use_headers(restride_io json)
target_compile_definitions(restride_io PUBLIC _FILE_OFFSET_BITS=64)
target_link_libraries(restride_io PUBLIC restride_objects)

# Full optimisation doubles the time to compile, and only pays in code that sees every element.
function(restride_optimise_only target)
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${ARGN})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>")
endfunction()

restride_optimise_only(restride_io line_reader.cpp tns.cpp tns_line.cpp)
