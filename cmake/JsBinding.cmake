# The WebAssembly module of the npm package: core.js, which holds the code as text so that no
# bundler has a second file to find. Built when the compiler is Emscripten and gles is on.
if(NOT EMSCRIPTEN OR NOT RESTRIDE_GLES)
  return()
endif()

# No message uses a locale, and C++'s would be a third of the module.
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/base/check.cpp TARGET_DIRECTORY restride_objects
             APPEND PROPERTY COMPILE_DEFINITIONS FMT_STATIC_THOUSANDS_SEPARATOR=44)

# The module is built for size, but for the loops that move the data. The link has no -flto, with
# which Emscripten would first compile its own libraries again, and no -Oz, whose memcpy is slow.
target_compile_options(restride_objects PRIVATE -Oz -flto)
foreach(file simd/native.cpp kernels/runs.cpp executor.cpp)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/backends/cpu/${file}
               TARGET_DIRECTORY restride_objects APPEND PROPERTY COMPILE_OPTIONS -O2 -fno-lto)
endforeach()

add_executable(restride_js ${PROJECT_SOURCE_DIR}/bindings/js/wasm/exports.cpp)
restride_target_settings(restride_js)
restride_use_internals(restride_js)
target_compile_options(restride_js PRIVATE -Oz -flto)
target_link_libraries(restride_js PRIVATE restride)
set_target_properties(restride_js PROPERTIES OUTPUT_NAME core)
target_link_options(restride_js PRIVATE
  -O2 --no-entry -sMODULARIZE -sEXPORT_ES6 -sSINGLE_FILE -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
  # Node runs this too, and its own modules would trouble bundlers.
  -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=[]
  -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=4MB -sSTACK_SIZE=1MB
  -sMIN_WEBGL_VERSION=2 -sMAX_WEBGL_VERSION=2 -sGL_SUPPORT_AUTOMATIC_ENABLE_EXTENSIONS=0
  -sGL_WORKAROUND_SAFARI_GETCONTEXT_BUG=0
  -sEXPORTED_FUNCTIONS=_restride_call,_malloc,_free -sEXPORTED_RUNTIME_METHODS=GL,HEAPU8,HEAPF64)

if(RESTRIDE_TESTS)
  restride_add_test(wasm_test SOURCES ${PROJECT_SOURCE_DIR}/tests/bindings/js/wasm_test.cpp)
  # The root's package.json makes every .js file an ES module.
  set_target_properties(wasm_test PROPERTIES SUFFIX .cjs)
  target_link_options(wasm_test PRIVATE
    -O1 -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB -sMAX_WEBGL_VERSION=2 -sMIN_WEBGL_VERSION=2)
endif()
