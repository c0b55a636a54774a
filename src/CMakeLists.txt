# The library's code. Tests and bindings that need private symbols link this instead of `restride`.
add_library(restride_objects OBJECT
  backends/backends.cpp
  backends/reference/reference.cpp
  base/check.cpp
  base/dims.cpp
  base/dtype.cpp
  base/numbers.cpp
  base/uint128.cpp
  base/version.cpp
  geometry/layout.cpp
  geometry/overlap.cpp
  geometry/pattern.cpp
  geometry/pattern_syntax.cpp
  geometry/shape.cpp
  geometry/size.cpp
  geometry/tensor_spec.cpp
  ops/call.cpp
  ops/depth_space.cpp
  ops/fuse.cpp
  ops/joining.cpp
  ops/padding.cpp
  ops/quantizing.cpp
  ops/reshaping.cpp
  ops/sparse.cpp
  ops/splitting.cpp
  ops/table.cpp
  ops/take.cpp
  ops/views.cpp
  plan/bundles.cpp
  plan/describe.cpp
  plan/index_entries.cpp
  plan/index_groups.cpp
  plan/index_stages.cpp
  plan/pass.cpp
  plan/pass_list.cpp
  plan/passes.cpp
  plan/simplify.cpp
  runtime/affinity.cpp
  runtime/cpu_quota.cpp
  runtime/default_executor.cpp
  runtime/host_memory.cpp
  runtime/output_checks.cpp
  runtime/plan.cpp
  runtime/plan_cache.cpp
  runtime/prepared_pass.cpp
  runtime/printing.cpp
  runtime/program.cpp
  runtime/registry.cpp
  runtime/resolved_pass.cpp
  runtime/tensor.cpp
  runtime/thread_pool.cpp
  runtime/tuner.cpp
  steps/chain.cpp
  steps/conversion.cpp
  steps/gradient.cpp
  steps/mapping.cpp
  steps/scalar.cpp
  steps/view.cpp)
target_include_directories(restride_objects PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
restride_use_headers(restride_objects fmt libdivide)
target_compile_definitions(restride_objects PRIVATE RESTRIDE_BUILDING)
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS RESTRIDE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(base/uint128.cpp plan/index_groups.cpp PROPERTIES
                            COMPILE_OPTIONS "${RESTRIDE_LIBDIVIDE_FLAGS}")
# g++ 16 takes the contents of an empty std::optional for uninitialised when it sorts boxes.
set_source_files_properties(plan/bundles.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_library(restride $<TARGET_OBJECTS:restride_objects>)
add_library(restride::restride ALIAS restride)
set_target_properties(restride PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # The pool's threads run this code until the process ends, so dlclose() must not unmap it.
  target_link_options(restride PRIVATE LINKER:-z,nodelete)
endif()

if(NOT EMSCRIPTEN)
  find_package(Threads REQUIRED)
endif()
foreach(target restride_objects restride)
  restride_target_settings(${target})
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_definitions(${target} PUBLIC $<$<BOOL:${BUILD_SHARED_LIBS}>:RESTRIDE_SHARED>)
  if(NOT EMSCRIPTEN)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  endif()
endforeach()

add_subdirectory(backends/cpu)
