if(NOT TARGET restride_c)
  return()
endif()
enable_language(C)

restride_add_test(c_tests SOURCES ops_test.cpp refusals_test.cpp table_test.cpp
  LIBRARIES restride_c restride_objects)
restride_batch_sources(c_tests)
# A DLL does not use its program's operator new.
if(NOT WIN32)
  target_sources(c_tests PRIVATE allocation_test.cpp)
  target_link_libraries(c_tests PRIVATE restride_test_allocations)
endif()

function(add_c_program name source)
  add_executable(${name} "${source}")
  # The sanitizers' flags are the C++ compiler's, so that links.
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -UNDEBUG
                                           $<$<BOOL:${RESTRIDE_WERROR}>:-Werror>)
  endif()
  target_link_libraries(${name} PRIVATE restride::c)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

set(example_output "0 102 51 153.204 255 255 0.")  # A regular expression.
add_c_program(c_example "${restride_SOURCE_DIR}/examples/c/upscale.c")
set_tests_properties(c_example PROPERTIES PASS_REGULAR_EXPRESSION "^${example_output}$")

# The C blocks of the manual run in order, as the body of one function.
set(page "${restride_SOURCE_DIR}/docs/c.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
file(READ "${page}" rest)
set(body "")
while(rest MATCHES "\n```c\n(.*)")
  set(rest "${CMAKE_MATCH_1}")
  string(FIND "${rest}" "```" length)
  string(SUBSTRING "${rest}" 0 ${length} block)
  string(APPEND body "${block}")
endwhile()
file(CONFIGURE OUTPUT docs_c.c @ONLY CONTENT [[
#include <assert.h>
#include <restride/restride.h>
#include <stdio.h>
#include <string.h>
int main(void) {
@body@}
]])
add_c_program(docs_c "${CMAKE_CURRENT_BINARY_DIR}/docs_c.c")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_test(NAME c_exported_names COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    -DLIBRARY=$<TARGET_FILE:restride_c> -DHEADER=${restride_SOURCE_DIR}/include/restride/restride.h
    -P ${CMAKE_CURRENT_SOURCE_DIR}/exported_names.cmake)
endif()

# A C compiler cannot link a library that was built with sanitizers.
if(RESTRIDE_INSTALL AND UNIX AND NOT CMAKE_CROSSCOMPILING AND NOT RESTRIDE_SANITIZER)
  add_test(NAME c_use_installed COMMAND ${CMAKE_COMMAND} -DBUILD=${restride_BINARY_DIR}
    -DCONFIG=$<CONFIG> -DEXAMPLE=${restride_SOURCE_DIR}/examples/c "-DEXPECTED=${example_output}"
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed -DCOMPILER=${CMAKE_C_COMPILER}
    -DHAS_STATIC=$<TARGET_EXISTS:restride_c_static> -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/use_installed.cmake)
endif()
