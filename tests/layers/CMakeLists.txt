add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${restride_SOURCE_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
add_test(NAME layers_check_fails COMMAND ${CMAKE_COMMAND} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/tree
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check_fails.cmake)
