# The compiler settings that every target of this project shares.
function(restride_target_settings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  if(MSVC)
    set(flags /W3 /utf-8 $<$<BOOL:${RESTRIDE_WERROR}>:/WX>)
  else()
    # Convert rounds its multiplication and its addition separately, so they must not be fused.
    set(flags -ffp-contract=off -Wall -Wextra -Wshadow $<$<BOOL:${RESTRIDE_WERROR}>:-Werror>)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

# Lets a target include the library's private headers, as "base/check.hpp".
function(restride_use_internals target)
  target_include_directories(${target} PRIVATE "${restride_SOURCE_DIR}/src")
  restride_use_headers(${target} fmt)
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY)
endfunction()
