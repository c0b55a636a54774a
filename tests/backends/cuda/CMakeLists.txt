if(NOT RESTRIDE_CUDA)
  return()
endif()

# Needs a GPU, and skips without one.
restride_add_test(cuda_gpu_test SOURCES oracle_test.cpp gpu_test.cpp
                  LIBRARIES CUDA::cudart_static MAY_SKIP)
restride_batch_sources(cuda_gpu_test)

# All that `make test-cuda-host` runs or installs.
add_custom_target(cuda_tests DEPENDS cuda_gpu_test)
if(TARGET restride_c)
  add_dependencies(cuda_tests restride_c restride_c_static)
endif()

# These two hide any GPU, so that they mean the same on every machine.
add_test(NAME cuda_absent_library COMMAND cuda_gpu_test --gtest_filter=CudaBuild.*)
set_tests_properties(cuda_absent_library PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
if(TARGET restride_cli)
  add_dependencies(cuda_tests restride_cli)
  add_test(NAME cuda_absent_info COMMAND restride_cli info)
  set_tests_properties(cuda_absent_info PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1
    PASS_REGULAR_EXPRESSION "cuda is unavailable: [^\n]*(NVIDIA driver|find a GPU)")
endif()

# A GPU that has no machine code of its own, such as a Jetson's, needs PTX that is not newer.
if(NOT has_own_architectures AND CMAKE_EXPORT_COMPILE_COMMANDS)
  add_test(NAME cuda_oldest_ptx COMMAND ${CMAKE_COMMAND} -E cat ${CMAKE_BINARY_DIR}/compile_commands.json)
  set_tests_properties(cuda_oldest_ptx PROPERTIES PASS_REGULAR_EXPRESSION "code=.compute_75,")
endif()

if(BUILD_SHARED_LIBS OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "restride: the CUDA emulator needs Linux and a static library; leaving it out")
  return()
endif()

# The emulator is not sanitized: it would only be slower, and it switches stacks.
add_library(restride_cuda_emulator OBJECT
  emulator/fiber.cpp emulator/grid.cpp emulator/runtime.cpp emulator/traffic.cpp)
restride_target_settings(restride_cuda_emulator)
restride_batch_sources(restride_cuda_emulator)
target_include_directories(restride_cuda_emulator PUBLIC . emulator)
target_include_directories(restride_cuda_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

# These objects define all that the library's own CUDA objects do, so the linker takes none of those.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(restride_cuda_emulated OBJECT emulator/kernels.cpp ${RESTRIDE_CUDA_HOST_SOURCES})
restride_target_settings(restride_cuda_emulated)
restride_batch_sources(restride_cuda_emulated)
set_source_files_properties(emulator/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(restride_cuda_emulated PRIVATE emulator)
restride_use_internals(restride_cuda_emulated)
restride_use_headers(restride_cuda_emulated libdivide)
restride_optimise_less(restride_cuda_emulated 1)
target_compile_options(restride_cuda_emulated PRIVATE ${sanitizers} -fno-sanitize=vptr,null)
target_link_options(restride_cuda_emulated INTERFACE ${sanitizers})
target_link_libraries(restride_cuda_emulated PRIVATE restride restride_cuda_emulator)

restride_add_test(cuda_emulated_test
  SOURCES calls_test.cpp emulator_test.cpp huge_test.cpp oracle_test.cpp traffic_test.cpp
  LIBRARIES restride_cuda_emulated restride_cuda_emulator)
target_include_directories(cuda_emulated_test BEFORE PRIVATE emulator)
restride_use_headers(cuda_emulated_test json)
restride_batch_sources(cuda_emulated_test)
target_compile_definitions(cuda_emulated_test
  PRIVATE RESTRIDE_WORKLOADS="${restride_SOURCE_DIR}/bench/workloads.json")

# The example in the manual.
set(page "${restride_SOURCE_DIR}/docs/cuda.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
file(READ "${page}" text)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${text}")
set(example "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT docs_cuda.cpp CONTENT "#undef NDEBUG\n@example@" @ONLY)
add_executable(cuda_example "${CMAKE_CURRENT_BINARY_DIR}/docs_cuda.cpp")
restride_optimise_less(cuda_example 0)
target_link_libraries(cuda_example PRIVATE restride_cuda_emulated restride_cuda_emulator restride)
add_test(NAME cuda_example COMMAND cuda_example)

add_dependencies(cuda_tests cuda_emulated_test cuda_example)
