if(TARGET restride_io)
  restride_add_test(io_test SOURCES npy_test.cpp safetensors_test.cpp tns_test.cpp
                    LIBRARIES restride_io restride_objects)
endif()
