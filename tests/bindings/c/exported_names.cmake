# A script: LIBRARY exports the functions that HEADER declares, and nothing else.
execute_process(COMMAND "${NM}" --dynamic --defined-only --format=posix "${LIBRARY}"
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE " [^\n]*" "" symbols "${symbols}")
string(REGEX MATCHALL "[^\n]+" exported "${symbols}")

file(READ "${HEADER}" header)
string(REGEX MATCHALL "\nRESTRIDE_C_API [^(]+" declared "${header}")
list(TRANSFORM declared REPLACE "^.*[ *]" "")

set(extra ${exported})
set(missing ${declared})
list(REMOVE_ITEM extra ${declared})
list(REMOVE_ITEM missing ${exported})
if(extra OR missing OR NOT declared)
  message(FATAL_ERROR "Exported but not declared: ${extra}\nDeclared but not exported: ${missing}")
endif()
