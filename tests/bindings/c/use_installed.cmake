# A script: installs restride, moves it, and builds the C example by pkg-config and by CMake.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${WORK}" OUTPUT_VARIABLE printed
                  COMMAND_ERROR_IS_FATAL ANY)
  set(output "${printed}" PARENT_SCOPE)
endfunction()

function(check_example program)
  run("${WORK}/${program}")
  if(NOT output MATCHES "^${EXPECTED}$")
    message(FATAL_ERROR "${program} printed:\n${output}")
  endif()
endfunction()

file(REMOVE_RECURSE "${WORK}")
file(MAKE_DIRECTORY "${WORK}")
run(${CMAKE_COMMAND} --install "${BUILD}" --config "${CONFIG}" --prefix "${WORK}/first")
file(RENAME "${WORK}/first" "${WORK}/moved")

find_program(pkg_config NAMES pkg-config pkgconf REQUIRED)
set(ENV{PKG_CONFIG_PATH} "${WORK}/moved/${LIBDIR}/pkgconfig")

function(build_example is_static package)
  run(${CMAKE_COMMAND} -S "${EXAMPLE}" -B by_cmake "-DCMAKE_C_COMPILER=${COMPILER}"
      "-DCMAKE_PREFIX_PATH=${WORK}/moved" -DSTATIC=${is_static})
  run(${CMAKE_COMMAND} --build by_cmake)
  check_example(by_cmake/upscale)

  run("${pkg_config}" --cflags --libs ${package})
  separate_arguments(flags UNIX_COMMAND "${output}")
  run("${COMPILER}" -std=c99 "${EXAMPLE}/upscale.c" ${flags} "-Wl,-rpath,${WORK}/moved/${LIBDIR}"
      -o by_pkg_config)
  check_example(by_pkg_config)
endfunction()

build_example(OFF restride-c)
if(HAS_STATIC)
  file(GLOB shared "${WORK}/moved/${LIBDIR}/librestride_c.*")
  foreach(library IN LISTS shared)
    file(WRITE "${library}" "")  # CMake's package needs the file, but no program may.
  endforeach()
  build_example(ON restride-c-static)
endif()
