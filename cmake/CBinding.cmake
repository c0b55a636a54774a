# restride_c: the C interface, as a shared library that holds all of restride.
# restride_c_static: the same as an archive, which links the C++ library.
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
set(sources call.cpp library.cpp ops.cpp options.cpp plan.cpp tensors.cpp)
list(TRANSFORM sources PREPEND "${folder}/")
restride_find_headers(dlpack dlpack_folder)

add_library(restride_c_objects OBJECT ${sources})
restride_target_settings(restride_c_objects)
restride_use_internals(restride_c_objects)
target_include_directories(restride_c_objects PRIVATE "${PROJECT_SOURCE_DIR}/bindings")
target_include_directories(restride_c_objects SYSTEM PRIVATE "${dlpack_folder}")
target_compile_definitions(restride_c_objects PRIVATE RESTRIDE_C_BUILDING RESTRIDE_BUILDING)
target_link_libraries(restride_c_objects PRIVATE restride_objects)

# Adds restride_<name> and restride::<name>, and installs them with a file for pkg-config.
function(restride_add_c_library name kind component libs)
  set(target restride_${name})
  add_library(${target} ${kind} $<TARGET_OBJECTS:restride_c_objects>)
  add_library(restride::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${dlpack_folder}>")
  if(NOT RESTRIDE_INSTALL)
    return()
  endif()
  # Paths are relative to the file's own, so that the installed tree can move.
  set(pc_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
  file(RELATIVE_PATH libdir "${pc_folder}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH includedir "${pc_folder}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  string(REPLACE _ - package ${target})
  configure_file("${folder}/restride-c.pc.in" ${package}.pc @ONLY)
  install(TARGETS ${target} EXPORT restride COMPONENT ${component}
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES "${PROJECT_BINARY_DIR}/${package}.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT ${component})
endfunction()

restride_add_c_library(c SHARED c -lrestride_c)
set_target_properties(restride_c PROPERTIES VERSION ${PROJECT_VERSION}
                                            SOVERSION ${PROJECT_VERSION_MAJOR})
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

# A shared C++ library hides the names that the C interface calls.
if(NOT BUILD_SHARED_LIBS)
  # A C compiler links neither C++'s library nor what the back ends need.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc[+][+]|c[+][+].*|m)$")
  set(libs restride_c_static restride ${runtime} pthread ${CMAKE_DL_LIBS})
  list(TRANSFORM libs PREPEND -l)
  if(RESTRIDE_CUDA)
    list(INSERT libs 2 "-L\${libdir}/restride -lcudart_static -lrt")
  endif()
  list(JOIN libs " " libs)
  restride_add_c_library(c_static STATIC Unspecified
                         "${libs} ${RESTRIDE_GLES_LIBRARY} ${RESTRIDE_EGL_LIBRARY}")
  target_compile_definitions(restride_c_static INTERFACE RESTRIDE_C_STATIC)
  target_link_libraries(restride_c_static PRIVATE restride ${runtime})
endif()

if(RESTRIDE_INSTALL)
  install(FILES "${PROJECT_SOURCE_DIR}/include/restride/restride.h"
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/restride" COMPONENT c)
  # For those who have no DLPack of their own. It is kept apart so that it replaces nobody's.
  install(FILES "${dlpack_folder}/dlpack/dlpack.h"
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/restride/third_party/dlpack" COMPONENT c)
endif()
