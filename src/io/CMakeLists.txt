# The file formats. They serve the command, and are no part of the installed library.
if(NOT UNIX)
  message(STATUS "restride: the command needs POSIX file mapping, and is not built")
  return()
endif()

add_library(restride_io STATIC
  blocks.cpp bytes.cpp command_lines.cpp descriptor.cpp destinations.cpp file_mover.cpp gzip.cpp
  input_file.cpp json.cpp line_reader.cpp mapping.cpp matrix_market.cpp model_config.cpp npy.cpp
  npy_dtype.cpp output_file.cpp permissions.cpp quantization.cpp renames.cpp runs.cpp
  safetensors.cpp safetensors_json.cpp shard_index.cpp sparse_line.cpp sparse_text.cpp strips.cpp
  temporary_path.cpp write_lock.cpp)
restride_target_settings(restride_io)
restride_use_internals(restride_io)
restride_use_headers(restride_io json)
target_compile_definitions(restride_io PUBLIC _FILE_OFFSET_BITS=64)
target_link_libraries(restride_io PUBLIC restride_objects)

find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  target_link_libraries(restride_io PUBLIC ZLIB::ZLIB)
  target_compile_definitions(restride_io PUBLIC RESTRIDE_WITH_ZLIB)
else()
  message(STATUS "restride: zlib was not found, so the command will refuse .gz files")
endif()

# Full optimisation doubles the time to compile, and only pays in code that sees every element.
function(restride_optimise_only target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>
                         $<$<BOOL:${RESTRIDE_SANITIZER}>:-O0>)
  set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
               $<$<BOOL:${RESTRIDE_SANITIZER}>:-O1>)
endfunction()

restride_optimise_only(restride_io line_reader.cpp matrix_market.cpp sparse_line.cpp sparse_text.cpp)
