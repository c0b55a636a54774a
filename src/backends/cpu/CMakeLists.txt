target_sources(restride_objects PRIVATE device.cpp)
