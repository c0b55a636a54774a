target_sources(restride_objects PRIVATE
  device.cpp
  executor.cpp
  groups.cpp
  index.cpp
  route.cpp
  schedule.cpp
  scheduled_pass.cpp
  settings.cpp
  stage.cpp
  tiling.cpp
  tuning.cpp
  kernels/convert.cpp
  kernels/matrices.cpp
  kernels/runs.cpp
  kernels/shuffle.cpp
  simd/native.cpp)

# Each file of routines is empty unless it suits the processor. None takes an -m flag: see
# simd/highway.hpp.
set(all_sets sse4 avx2 avx512)
set(RESTRIDE_X86_ISAS "${all_sets}" CACHE STRING "The instruction sets to compile for x86")
set(unknown ${RESTRIDE_X86_ISAS})
list(REMOVE_ITEM unknown ${all_sets})
if(NOT "${unknown}" STREQUAL "")
  message(FATAL_ERROR "RESTRIDE_X86_ISAS has '${unknown}'; it takes a list of some of ${all_sets}")
elseif(avx512 IN_LIST RESTRIDE_X86_ISAS AND NOT avx2 IN_LIST RESTRIDE_X86_ISAS)
  message(FATAL_ERROR "RESTRIDE_X86_ISAS has avx512, which uses routines of avx2; add that")
endif()
foreach(isa IN LISTS all_sets)
  if(isa IN_LIST RESTRIDE_X86_ISAS)
    target_sources(restride_objects PRIVATE simd/${isa}.cpp)
  else()
    string(TOUPPER RESTRIDE_WITHOUT_${isa} macro)
    target_compile_definitions(restride_objects PRIVATE ${macro})
  endif()
endforeach()

restride_use_headers(restride_objects highway)
if(EMSCRIPTEN)
  target_compile_options(restride_objects PRIVATE -msimd128)
endif()
