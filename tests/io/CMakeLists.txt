if(TARGET restride_io)
  restride_add_test(io_test
    SOURCES command_lines_test.cpp file_mover_test.cpp model_config_test.cpp npy_test.cpp
            quantization_test.cpp safetensors_test.cpp shard_index_test.cpp sparse_text_test.cpp
    LIBRARIES restride_io restride_objects)
  restride_batch_sources(io_test)
endif()
