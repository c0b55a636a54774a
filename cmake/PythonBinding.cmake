# The extension module of the Python package. pip turns this on through pyproject.toml.
option(RESTRIDE_PYTHON "Build the Python extension module" OFF)
if(NOT RESTRIDE_PYTHON)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             ${SKBUILD_SABI_COMPONENT})
find_package(nanobind 2.10 CONFIG REQUIRED HINTS "${Python_SITELIB}/nanobind/cmake")

set(sources arguments.cpp buffer.cpp call.cpp chain.cpp module.cpp numpy.cpp sparse.cpp
            torch.cpp)
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/bindings/python/src/")
# With the stable ABI, one wheel serves Python 3.12 and all later versions.
nanobind_add_module(restride_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
                    NB_DOMAIN restride ${sources})
set_target_properties(restride_python PROPERTIES OUTPUT_NAME _core)
restride_target_settings(restride_python)
restride_use_internals(restride_python)
target_include_directories(restride_python PRIVATE "${PROJECT_SOURCE_DIR}/bindings")
target_include_directories(restride_python SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(restride_python PRIVATE restride_objects)

install(TARGETS restride_python LIBRARY DESTINATION restride COMPONENT python)
