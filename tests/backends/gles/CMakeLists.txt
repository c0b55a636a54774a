if(RESTRIDE_GLES AND NOT EMSCRIPTEN)
  restride_add_test(gles_test SOURCES gles_test.cpp LIBRARIES ${RESTRIDE_EGL_LIBRARY})
endif()
