# It needs 9 GB of memory, so only `make test-large` builds and runs it.
if(NOT UNIX OR CMAKE_SIZEOF_VOID_P LESS 8)
  return()
endif()
add_executable(large_tests EXCLUDE_FROM_ALL large_test.cpp)
restride_target_settings(large_tests)
restride_use_internals(large_tests)
target_link_libraries(large_tests PRIVATE restride_test_support restride)
