# The oracle sees the public headers alone, so it can share no code with the planner.
add_library(restride_test_support STATIC
  arrays.cpp buffer.cpp calls.cpp cases.cpp chains.cpp checker.cpp examples.cpp hard_conversions.cpp
  main.cpp operand_calls.cpp
  oracle.cpp passes.cpp patterns.cpp placement.cpp scalar_convert.cpp
  sparse_cases.cpp)
# The fuzzers have a main() of their own.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
restride_target_settings(restride_test_support)
restride_optimise_less(restride_test_support 1)
restride_leave_unsanitized(restride_test_support)
target_include_directories(restride_test_support PUBLIC .. "${restride_SOURCE_DIR}/include")
target_link_libraries(restride_test_support PUBLIC restride_gtest)

add_library(restride_test_allocations OBJECT allocations.cpp)
restride_target_settings(restride_test_allocations)
target_include_directories(restride_test_allocations PRIVATE ..)
