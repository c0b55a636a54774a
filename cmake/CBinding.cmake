# restride_c: the C interface, as a shared library that holds all of restride.
if(PROJECT_IS_TOP_LEVEL AND NOT EMSCRIPTEN)
  set(by_default ON)
else()
  set(by_default OFF)
endif()
option(RESTRIDE_C "Build the C interface" ${by_default})
if(NOT RESTRIDE_C)
  return()
endif()

set(folder "${PROJECT_SOURCE_DIR}/bindings/c")
set(sources arguments.cpp library.cpp ops.cpp plan.cpp tensors.cpp)
list(TRANSFORM sources PREPEND "${folder}/")

# An op is only declared, in restride.h: it is any function there whose first parameter is a tensor.
# Its definition is one line, written here, which hands the arguments to bindings/c/ops.hpp:
#   restride_plan_stack(...) { return forward("stack", {xs, count, axis}, out, options, plan); }
function(restride_define_c_ops header source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" text)
  string(REGEX REPLACE "\n *" " " text "${text}")
  string(REGEX MATCHALL "restride_[a-z0-9_]+\\( ?const DLTensor[^)]*\\)" signatures "${text}")
  set(code "// Written by cmake/CBinding.cmake from restride.h.\n#include \"c/ops.hpp\"\n")
  foreach(signature IN LISTS signatures)
    string(REGEX REPLACE "^restride_(plan_)?|(_list|_view)?\\(.*" "" op "${signature}")
    string(REGEX MATCHALL "[a-z0-9_]+[,)]" names "${signature}")
    list(JOIN names " " names)
    string(REGEX REPLACE ", (out,|view\\))" "}, \\1" names "${names}")
    string(APPEND code "\nrestride_status ${signature} {\n"
                       "  return restride::c::forward(\"${op}\", {${names};\n}\n")
  endforeach()
  file(CONFIGURE OUTPUT "${source}" CONTENT "${code}" @ONLY)
endfunction()
set(ops_source "${PROJECT_BINARY_DIR}/generated/c_ops.cpp")
restride_define_c_ops("${PROJECT_SOURCE_DIR}/include/restride/restride.h" "${ops_source}")

add_library(restride_c SHARED ${sources} "${ops_source}")
add_library(restride::c ALIAS restride_c)
restride_target_settings(restride_c)
restride_use_internals(restride_c)
restride_find_headers(dlpack dlpack_folder)
set_target_properties(restride_c PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  EXPORT_NAME c
  DEFINE_SYMBOL RESTRIDE_C_BUILDING
  INTERFACE_COMPILE_FEATURES "")
target_include_directories(restride_c PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                      PRIVATE "${PROJECT_SOURCE_DIR}/bindings")
target_include_directories(restride_c SYSTEM PUBLIC "$<BUILD_INTERFACE:${dlpack_folder}>")
target_link_libraries(restride_c PRIVATE restride_objects)

# Hidden visibility alone would still export the standard library's templates.
if(APPLE)
  target_link_options(restride_c PRIVATE "LINKER:-exported_symbol,_restride_*")
elseif(NOT WIN32)
  target_link_options(restride_c PRIVATE "LINKER:--version-script=${folder}/exports.map")
  # The pool's threads run this code until the process ends, so dlclose() must not unmap it.
  target_link_options(restride_c PRIVATE LINKER:-z,nodelete)
  set_property(TARGET restride_c APPEND PROPERTY LINK_DEPENDS "${folder}/exports.map")
endif()

if(RESTRIDE_INSTALL)
  # Paths are relative to the file's own, so that the installed tree can move.
  set(pc_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
  file(RELATIVE_PATH libdir "${pc_folder}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH includedir "${pc_folder}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${folder}/restride-c.pc.in" restride-c.pc @ONLY)
  install(TARGETS restride_c EXPORT restride COMPONENT c
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES "${PROJECT_BINARY_DIR}/restride-c.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT c)
  install(FILES "${PROJECT_SOURCE_DIR}/include/restride/restride.h"
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/restride" COMPONENT c)
  # For those who have no DLPack of their own. It is kept apart so that it replaces nobody's.
  install(FILES "${dlpack_folder}/dlpack/dlpack.h"
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/restride/third_party/dlpack" COMPONENT c)
endif()
