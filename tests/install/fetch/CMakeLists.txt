cmake_minimum_required(VERSION 3.21)
project(fetches_restride LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(restride GIT_REPOSITORY ${RESTRIDE_URL} GIT_TAG snapshot)
FetchContent_MakeAvailable(restride)

enable_testing()
add_subdirectory(${restride_SOURCE_DIR}/examples examples)
