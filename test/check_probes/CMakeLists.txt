# Tests of what the compiler and the linker make of the checks.
if(NOT SCONCE_WITH_CUDA)
  return()
endif()

foreach(runtime Static Shared)
  string(TOLOWER check_${runtime}_runtime program)
  add_executable(${program} OnlyAten.cpp)
  target_link_libraries(${program} PRIVATE sconce::aten)
  set_target_properties(${program} PROPERTIES CUDA_RUNTIME_LIBRARY ${runtime})
  add_test(NAME ${program} COMMAND ${program})
endforeach()

# Built as a user's release code would be, whatever this build's own flags are.
set(includes $<TARGET_PROPERTY:sconce_aten,INTERFACE_INCLUDE_DIRECTORIES>)
set(compile ${CMAKE_CXX_COMPILER} -std=c++20 "-I$<JOIN:${includes},$<SEMICOLON>-I>")
add_test(NAME Checks.SuccessPathHoldsNoCall COMMAND_EXPAND_LISTS
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/inspect_success_paths.py
          ${CMAKE_OBJDUMP} ${compile} ${CMAKE_CURRENT_SOURCE_DIR}/SuccessPaths.cpp)
set_tests_properties(Checks.SuccessPathHoldsNoCall PROPERTIES SKIP_RETURN_CODE 77)

add_test(NAME CudaTry.MisuseIsAReadableCompileError COMMAND_EXPAND_LISTS
  COMMAND ${compile} -fsyntax-only -DMISUSE ${CMAKE_CURRENT_SOURCE_DIR}/Misuse.cpp)
set_tests_properties(CudaTry.MisuseIsAReadableCompileError PROPERTIES PASS_REGULAR_EXPRESSION
  "expected .;.*(ambiguous call.*do not fit F|do not fit F.*ambiguous call)")

# Gives the linters the flags for these two files.
add_library(check_probes OBJECT EXCLUDE_FROM_ALL Misuse.cpp SuccessPaths.cpp)
target_link_libraries(check_probes PRIVATE sconce::aten)
