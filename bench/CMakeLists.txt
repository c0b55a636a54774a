add_executable(small_calls EXCLUDE_FROM_ALL small_calls.cpp)
target_link_libraries(small_calls PRIVATE restride::restride)
restride_target_settings(small_calls)

# The floor and the timing are the command's own.
add_executable(whole_jobs EXCLUDE_FROM_ALL jobs.cpp)
target_link_libraries(whole_jobs PRIVATE restride_commands)
restride_target_settings(whole_jobs)
restride_use_internals(whole_jobs)

# The loops are compiled as an engine's author would compile them.
if(RESTRIDE_C)
  add_executable(engine EXCLUDE_FROM_ALL engine.cpp)
  target_link_libraries(engine PRIVATE restride::c)
  restride_target_settings(engine)
  restride_use_headers(engine fmt cli11)
  target_compile_definitions(engine PRIVATE FMT_HEADER_ONLY)
  target_compile_options(engine PRIVATE -O3)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
    target_compile_options(engine PRIVATE -mavx2)
  endif()
endif()
