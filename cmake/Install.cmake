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
  string(APPEND find_dependencies "find_dependency(CUDAToolkit)\n")
endif()
file(CONFIGURE OUTPUT restride-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
@find_dependencies@include("${CMAKE_CURRENT_LIST_DIR}/restride-targets.cmake")
]])
write_basic_package_version_file(restride-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/restride-config.cmake"
              "${PROJECT_BINARY_DIR}/restride-config-version.cmake"
        DESTINATION ${package_folder})
