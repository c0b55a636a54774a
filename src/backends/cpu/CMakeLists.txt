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
  # Each is empty unless it suits the processor. None takes an -m flag: see simd/highway.hpp.
  simd/avx2.cpp
  simd/avx512.cpp
  simd/native.cpp
  simd/sse4.cpp)
restride_use_headers(restride_objects highway)
if(EMSCRIPTEN)
  target_compile_options(restride_objects PRIVATE -msimd128)
endif()
