# Builds and runs the examples as another project would.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

function(restride_add_use_test route)
  add_test(NAME use_by_${route} COMMAND ${CMAKE_COMMAND} -DROUTE=${route}
    -DSOURCE=${restride_SOURCE_DIR} -DBUILD=${restride_BINARY_DIR} -DCONFIG=$<CONFIG>
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${route} -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/use_restride.cmake)
endfunction()

if(RESTRIDE_INSTALL)
  restride_add_use_test(find_package)
endif()
restride_add_use_test(fetch_content)
# It is the longest test, so it starts first.
set_tests_properties(use_by_fetch_content PROPERTIES COST 100)
