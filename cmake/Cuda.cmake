# The CUDA back end. It is on by default where there is a recent enough nvcc.
set(oldest_cuda 12.1) # For C++20, and for kernel arguments of more than 4 KiB.

set(has_own_architectures ON)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(has_own_architectures OFF)
  # A Jetson runs no other GPU's machine code, and the driver compiles only PTX that is no newer
  # than its GPU. The kernels use nothing past sm_80, whose PTX thus serves every later one.
  set(CMAKE_CUDA_ARCHITECTURES 75 80 90-real)
endif()

# Left alone, nvcc takes the first g++ on the PATH, which may lack C++20 or have another library.
if(NOT MSVC AND NOT DEFINED CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  set(ENV{CUDAHOSTCXX} "${CMAKE_CXX_COMPILER}")
endif()

set(cuda_by_default OFF)
if(NOT DEFINED RESTRIDE_CUDA AND NOT CMAKE_CROSSCOMPILING)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit ${oldest_cuda} QUIET)
    set(cuda_by_default ${CUDAToolkit_FOUND})
  endif()
endif()
option(RESTRIDE_CUDA "Build the CUDA back end" ${cuda_by_default})
set(RESTRIDE_CUDA_DIR "${restride_SOURCE_DIR}/src/backends/cuda")
if(NOT RESTRIDE_CUDA)
  target_sources(restride_objects PRIVATE "${RESTRIDE_CUDA_DIR}/absent.cpp")
  return()
endif()

enable_language(CUDA)
find_package(CUDAToolkit ${oldest_cuda} REQUIRED)
if(NOT has_own_architectures AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
endif()
if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" AND NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  # CMake knows of nvcc's C++20 only from 3.25.2 on.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

set(RESTRIDE_CUDA_HOST_SOURCES
  byte_matrix.cpp converter.cpp device.cpp divider.cpp general.cpp pass.cpp runtime.cpp
  sparse_program.cpp tiling.cpp)
list(TRANSFORM RESTRIDE_CUDA_HOST_SOURCES PREPEND "${RESTRIDE_CUDA_DIR}/")

# A target of its own, so that no other, and no program that links restride, has to enable CUDA.
add_library(restride_cuda OBJECT "${RESTRIDE_CUDA_DIR}/kernels.cu" ${RESTRIDE_CUDA_HOST_SOURCES})
restride_target_settings(restride_cuda)
restride_use_internals(restride_cuda)
restride_use_headers(restride_cuda libdivide)
set_source_files_properties("${RESTRIDE_CUDA_DIR}/divider.cpp" PROPERTIES
                            COMPILE_OPTIONS "${RESTRIDE_LIBDIVIDE_FLAGS}")
target_include_directories(restride_cuda PRIVATE "${restride_SOURCE_DIR}/include")
set(nvcc_flags --threads=0 --ptxas-options=--warn-on-spills,--warn-on-local-memory-usage
               $<$<BOOL:${RESTRIDE_WERROR}>:--Werror=all-warnings>)
target_compile_options(restride_cuda PRIVATE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${nvcc_flags}>")
set_target_properties(restride_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)

target_link_libraries(restride_cuda PRIVATE CUDA::cudart_static)

# The library was made before the language was enabled, and so took none of its defaults.
set_target_properties(restride PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_sources(restride PRIVATE $<TARGET_OBJECTS:restride_cuda>)
# Install.cmake defines the second, so that the toolkit is optional for an installed library's users.
target_link_libraries(restride PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static>
                                       $<INSTALL_INTERFACE:restride::cuda_runtime>)

# Linked, since as sources these objects would change the flags of every target that uses them.
add_dependencies(restride_objects restride_cuda)
target_link_libraries(restride_objects INTERFACE
  $<TARGET_OBJECTS:restride_cuda> $<LINK_ONLY:CUDA::cudart_static>)
