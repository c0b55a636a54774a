if(NOT TARGET restride_io)
  return()
endif()

# The workloads are compiled in, so that an installed command can run them.
set(workloads_file "${restride_SOURCE_DIR}/bench/workloads.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${workloads_file}")
file(READ "${workloads_file}" workloads)
file(CONFIGURE OUTPUT generated/workloads.inc CONTENT [[R"workloads(@workloads@)workloads"]] @ONLY)

# All but main() and the parsing of its arguments, for the tests to link.
add_library(restride_commands STATIC
  bench/bench.cpp bench/floor.cpp bench/json.cpp bench/table.cpp bench/timing.cpp bench/verify.cpp
  checkpoint/command.cpp checkpoint/contents.cpp checkpoint/conversion.cpp checkpoint/folder.cpp
  checkpoint/groups.cpp checkpoint/line_steps.cpp checkpoint/model.cpp checkpoint/new_checkpoint.cpp
  checkpoint/old_checkpoint.cpp checkpoint/quantized.cpp checkpoint/rewrite.cpp
  checkpoint/scale_steps.cpp checkpoint/writing.cpp
  array_file.cpp console.cpp files.cpp info.cpp name_pattern.cpp npy_files.cpp operation.cpp
  overflow.cpp progress.cpp sparse_files.cpp spelling.cpp transform.cpp values.cpp)
target_include_directories(restride_commands PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(restride_commands PUBLIC restride_io)
restride_use_headers(restride_commands json)
restride_optimise_only(restride_commands bench/floor.cpp bench/verify.cpp overflow.cpp)

# A target of its own, so that switching RESTRIDE_CUDA compiles no other file again.
add_library(restride_cuda_copy STATIC bench/cuda_copy.cpp)
target_include_directories(restride_cuda_copy PRIVATE . "${restride_SOURCE_DIR}/include")
target_link_libraries(restride_commands PRIVATE restride_cuda_copy)
if(RESTRIDE_CUDA)
  target_compile_definitions(restride_cuda_copy PRIVATE RESTRIDE_WITH_CUDA)
  target_link_libraries(restride_cuda_copy PRIVATE CUDA::cudart_static)
endif()

add_library(restride_parser STATIC command_line.cpp flags.cpp steps_file.cpp)
target_link_libraries(restride_parser PUBLIC restride_commands)
restride_use_headers(restride_parser cli11)
restride_optimise_only(restride_parser)

add_executable(restride_cli main.cpp)
set_target_properties(restride_cli PROPERTIES
  OUTPUT_NAME restride RUNTIME_OUTPUT_DIRECTORY "${restride_BINARY_DIR}")
target_link_libraries(restride_cli PRIVATE restride_parser)

foreach(target restride_commands restride_cuda_copy restride_parser restride_cli)
  restride_target_settings(${target})
  restride_use_internals(${target})
endforeach()

# A wheel holds the command too.
if(TARGET restride_python AND SKBUILD)
  add_dependencies(restride_python restride_cli)
  install(TARGETS restride_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
endif()

if(RESTRIDE_INSTALL)
  install(TARGETS restride_cli RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()
