# Every dependency is used as headers alone: those on the system, else a pinned release.
include(FetchContent)

# name: a header that shows it is there; its folder in the release; the repository; the tag.
set(RESTRIDE_DEP_highway hwy/highway.h . google/highway 1.2.0)
set(RESTRIDE_DEP_fmt fmt/format.h include fmtlib/fmt 10.2.1)
set(RESTRIDE_DEP_libdivide libdivide.h . ridiculousfish/libdivide v5.1)
set(RESTRIDE_DEP_dlpack dlpack/dlpack.h include dmlc/dlpack v1.0)
set(RESTRIDE_DEP_cli11 CLI/CLI.hpp include CLIUtils/CLI11 v2.4.2)
set(RESTRIDE_DEP_json nlohmann/json.hpp single_include nlohmann/json v3.11.3)

# Sets `result` to a folder to include for one dependency. -DRESTRIDE_<name>_DIR=... chooses it.
function(restride_find_headers name result)
  list(POP_FRONT RESTRIDE_DEP_${name} header folder repository tag)
  # Headers suit any processor, so a cross build may take the host's.
  find_path(RESTRIDE_${name}_DIR ${header} PATHS /usr/include /usr/local/include
            CMAKE_FIND_ROOT_PATH_BOTH)
  set(found "${RESTRIDE_${name}_DIR}")
  if(NOT found)
    message(STATUS "restride: ${header} is not installed; fetching ${repository} ${tag}")
    # The missing SOURCE_SUBDIR keeps the dependency's own build out of ours.
    FetchContent_Declare(restride_${name} GIT_REPOSITORY https://github.com/${repository}.git
                         GIT_TAG ${tag} GIT_SHALLOW ON GIT_SUBMODULES "" SOURCE_SUBDIR no-build)
    FetchContent_MakeAvailable(restride_${name})
    set(found "${restride_${name}_SOURCE_DIR}/${folder}")
  elseif(CMAKE_CROSSCOMPILING)
    # The host's include folder also holds its C library, which the target must not see.
    string(REGEX MATCH "^[^/]+" top ${header})
    set(alone "${restride_BINARY_DIR}/headers/${name}")
    file(COPY "${found}/${top}" DESTINATION "${alone}" FOLLOW_SYMLINK_CHAIN)
    set(found "${alone}")
  endif()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Lets a target's sources include the named dependencies.
function(restride_use_headers target)
  foreach(name IN LISTS ARGN)
    restride_find_headers(${name} folder)
    target_include_directories(${target} SYSTEM PRIVATE "${folder}")
  endforeach()
endfunction()
