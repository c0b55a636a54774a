# The library, its headers, and the files that find_package(restride) reads.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/restride)
install(TARGETS restride EXPORT restride)
install(DIRECTORY include/restride TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(EXPORT restride NAMESPACE restride:: FILE restride-targets.cmake
        DESTINATION ${package_folder})

# A static library passes on what it links, so its users must find those packages too.
get_target_property(linked restride INTERFACE_LINK_LIBRARIES)
set(find_dependencies "")
if(linked MATCHES "Threads::")
  string(APPEND find_dependencies "find_dependency(Threads)\n")
endif()
if(linked MATCHES "CUDA::")
  # A program that has the toolkit must share its runtime. Any other gets a copy of ours.
  get_target_property(runtime CUDA::cudart_static IMPORTED_LOCATION)
  file(REAL_PATH "${runtime}" runtime)
  cmake_path(GET runtime FILENAME runtime_name)
  install(FILES "${runtime}" DESTINATION ${CMAKE_INSTALL_LIBDIR}/restride)
  string(CONFIGURE [[
if(NOT TARGET restride::cuda_runtime)
  find_package(CUDAToolkit QUIET)
  add_library(restride::cuda_runtime INTERFACE IMPORTED)
  if(TARGET CUDA::cudart_static)
    target_link_libraries(restride::cuda_runtime INTERFACE CUDA::cudart_static)
  else()
    target_link_libraries(restride::cuda_runtime INTERFACE
      "${CMAKE_CURRENT_LIST_DIR}/../../restride/@runtime_name@" ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Linux>:rt>)
  endif()
endif()
]] find_runtime @ONLY)
  string(APPEND find_dependencies "${find_runtime}")
endif()
file(CONFIGURE OUTPUT restride-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
@find_dependencies@include("${CMAKE_CURRENT_LIST_DIR}/restride-targets.cmake")
]])
write_basic_package_version_file(restride-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/restride-config.cmake"
              "${PROJECT_BINARY_DIR}/restride-config-version.cmake"
        DESTINATION ${package_folder})
