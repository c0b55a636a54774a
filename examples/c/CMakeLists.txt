# A project in C alone: cmake -S examples/c -B build-c -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.21)
project(restride_c_example LANGUAGES C)

option(STATIC "Link restride into the program" OFF)
find_package(restride 0.2 REQUIRED)
add_executable(upscale upscale.c)
target_link_libraries(upscale PRIVATE $<IF:$<BOOL:${STATIC}>,restride::c_static,restride::c>)
