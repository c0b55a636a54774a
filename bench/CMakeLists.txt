add_executable(small_calls EXCLUDE_FROM_ALL small_calls.cpp)
target_link_libraries(small_calls PRIVATE restride::restride)
restride_target_settings(small_calls)

# The floor and the timing are the command's own.
add_executable(whole_jobs EXCLUDE_FROM_ALL jobs.cpp)
target_link_libraries(whole_jobs PRIVATE restride_commands)
restride_target_settings(whole_jobs)
restride_use_internals(whole_jobs)
