cmake_minimum_required(VERSION 3.21)
project(restride VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Rearranges tensors at the speed of a plain copy")

option(RESTRIDE_CLI "Build the restride command" ${PROJECT_IS_TOP_LEVEL})
option(RESTRIDE_EXAMPLES "Build the examples" OFF)
option(RESTRIDE_TESTS "Build the tests" OFF)
option(RESTRIDE_INSTALL "Make the install rules" ${PROJECT_IS_TOP_LEVEL})
option(RESTRIDE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/TargetSettings.cmake)

add_subdirectory(src)
