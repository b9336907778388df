sconce_add_test(extension)
target_link_libraries(extension_test PRIVATE sconce_stable_abi ${CMAKE_DL_LIBS})
add_dependencies(extension_test sconce_extensions)
target_compile_definitions(extension_test PRIVATE
  SCONCE_RECORDED="${CMAKE_CURRENT_SOURCE_DIR}/recorded"
  SCONCE_PLANTED="${CMAKE_CURRENT_BINARY_DIR}/planted")
if(TARGET sconce_command)
  add_dependencies(extension_test sconce_command)
  target_compile_definitions(extension_test PRIVATE SCONCE_COMMAND="$<TARGET_FILE:sconce_command>")
endif()

# Like a wheel's, these name libtorch_cpu.so and do not say where it is.
foreach(fault none missing_function cxx_api bad_schema)
  add_library(planted_${fault} MODULE Planted.cpp)
  target_compile_definitions(planted_${fault} PRIVATE PLANTED planted_${fault})
  target_link_libraries(planted_${fault} PRIVATE sconce_as_torch_cpu)
  target_link_options(planted_${fault} PRIVATE LINKER:--no-as-needed)
  set_target_properties(planted_${fault} PROPERTIES OUTPUT_NAME ${fault} PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY planted SKIP_BUILD_RPATH ON UNITY_BUILD OFF)
  add_dependencies(extension_test planted_${fault})
endforeach()

add_test(NAME OldStandardIsOneError COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -x c++
          "-I$<JOIN:$<TARGET_PROPERTY:sconce_aten,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
          ${PROJECT_SOURCE_DIR}/aten/src/torch/extension.h)
set_tests_properties(OldStandardIsOneError PROPERTIES
  PASS_REGULAR_EXPRESSION "Sconce needs C\\+\\+20" FAIL_REGULAR_EXPRESSION "error: .*error: ")
