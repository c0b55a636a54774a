if(NOT TARGET restride_cli)
  return()
endif()

# The tests type commands into a shell. This `restride` also starts the emulator of a cross build.
set(folder "${CMAKE_CURRENT_BINARY_DIR}/bin/$<CONFIG>")
set(words ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:restride_cli>)
list(JOIN words "' '" words)
file(GENERATE OUTPUT "${folder}/restride" CONTENT "#!/bin/sh\nexec '${words}' \"$@\"\n"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

restride_add_test(cli_test
  SOURCES bench_test.cpp checkpoints_test.cpp conversions_test.cpp examples_test.cpp faults_test.cpp
          files_test.cpp folders_test.cpp names_test.cpp old_files_test.cpp permissions_test.cpp
          scales_test.cpp shell.cpp sparse_files_test.cpp table_test.cpp
  LIBRARIES restride_commands restride_objects)
# A sanitizer or an emulator would not fit under the caps.
if(NOT RESTRIDE_SANITIZER AND NOT CMAKE_CROSSCOMPILING)
  target_sources(cli_test PRIVATE limits_test.cpp)
endif()
restride_batch_sources(cli_test)
add_dependencies(cli_test restride_cli)
target_compile_definitions(cli_test PRIVATE
  "COMMAND_FOLDER=\"${folder}\"" "ROOT=\"${restride_SOURCE_DIR}\"")
