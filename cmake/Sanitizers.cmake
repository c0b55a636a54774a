# Builds everything under a sanitizer, for the tests. With clang, `address` also builds the fuzzers.
set(RESTRIDE_SANITIZER "" CACHE STRING "address (with UBSan), thread, or empty")
if(RESTRIDE_SANITIZER STREQUAL "address")
  set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
elseif(RESTRIDE_SANITIZER STREQUAL "thread")
  set(sanitize -fsanitize=thread)
elseif(RESTRIDE_SANITIZER)
  message(FATAL_ERROR "RESTRIDE_SANITIZER is ${RESTRIDE_SANITIZER}; it must be address or thread")
else()
  return()
endif()
add_compile_options(${sanitize} -O1 -g1 -fno-omit-frame-pointer)
add_link_options(${sanitize})
# An index past a vector's size is a fault, even where the vector has room for it.
add_compile_definitions(_GLIBCXX_ASSERTIONS)

if(RESTRIDE_SANITIZER STREQUAL "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(RESTRIDE_HAS_FUZZERS ON)
endif()
