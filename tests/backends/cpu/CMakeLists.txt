restride_add_test(cpu_tests LIBRARIES restride_objects restride_test_allocations SOURCES
  allocation_test.cpp convert_test.cpp edges_test.cpp guard_pages_test.cpp
  index_test.cpp kernels_test.cpp
  machine_test.cpp pass_test.cpp schedule_test.cpp)
restride_batch_sources(cpu_tests)
list(JOIN RESTRIDE_X86_ISAS , compiled_sets)
target_compile_definitions(cpu_tests PRIVATE RESTRIDE_X86_ISAS="${compiled_sets}")

restride_add_test(cpu_registered_test SOURCES registered_test.cpp)

# cpu_tests runs on the best instruction set that the processor has. These run it on the others.
set(lesser_sets scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  foreach(isa sse4 avx2 avx512)
    if(isa IN_LIST RESTRIDE_X86_ISAS)
      list(APPEND lesser_sets ${isa})
    endif()
  endforeach()
  list(POP_BACK lesser_sets)
endif()
foreach(isa IN LISTS lesser_sets)
  add_test(NAME cpu_tests_${isa} COMMAND cpu_tests --gtest_brief=1)
  set_tests_properties(cpu_tests_${isa} PROPERTIES ENVIRONMENT RESTRIDE_ISA=${isa})
endforeach()
set_tests_properties(cpu_tests PROPERTIES ENVIRONMENT RESTRIDE_ISA=)
