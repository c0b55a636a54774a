# GoogleTest's headers take longer to compile and lint than most test files, so files share them.
function(restride_batch_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
endfunction()

restride_add_test(core_tests LIBRARIES restride_objects restride_test_allocations SOURCES
  base/base_test.cpp
  geometry/overlap_test.cpp
  geometry/pattern_test.cpp
  geometry/tensor_spec_test.cpp
  plan/index_stages_test.cpp
  plan/plan_form_test.cpp
  runtime/failure_test.cpp
  runtime/plan_test.cpp
  runtime/registry_test.cpp
  runtime/tensor_test.cpp
  ops/batch_space_test.cpp
  ops/convert_test.cpp
  ops/depth_space_test.cpp
  ops/reshape_test.cpp
  ops/sparse_test.cpp
  ops/views_test.cpp
  support/support_test.cpp)
restride_batch_sources(core_tests)

restride_add_test(chain_tests LIBRARIES restride_objects SOURCES
  ops/fuse_test.cpp
  ops/gradient_test.cpp
  ops/joining_test.cpp
  ops/operands_test.cpp
  ops/oracle_test.cpp
  ops/padding_test.cpp
  ops/passes_test.cpp
  ops/repeating_test.cpp
  ops/symbolic_test.cpp
  ops/table_test.cpp)
restride_batch_sources(chain_tests)
set_target_properties(chain_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 10)

restride_add_test(thread_tests LIBRARIES restride_objects SOURCES
  runtime/concurrency_test.cpp runtime/executor_test.cpp runtime/host_memory_test.cpp
  runtime/plan_cache_test.cpp)
if(UNIX)
  target_sources(thread_tests PRIVATE runtime/cpu_quota_test.cpp)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  target_sources(thread_tests PRIVATE runtime/affinity_test.cpp)
endif()
restride_batch_sources(thread_tests)
target_compile_definitions(thread_tests PRIVATE
  $<$<BOOL:${CMAKE_CROSSCOMPILING_EMULATOR}>:RESTRIDE_EMULATED>
  $<$<BOOL:${RESTRIDE_SANITIZER}>:RESTRIDE_SANITIZED>)

add_subdirectory(backends/cpu)
add_subdirectory(fuzz)
add_subdirectory(layers)
if(NOT RESTRIDE_SANITIZER)
  add_subdirectory(docs)
  add_subdirectory(install)
  add_subdirectory(large)
endif()

# Each of these guards itself by the option that builds its subject.
foreach(folder io cli bindings/c backends/cuda backends/gles)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
