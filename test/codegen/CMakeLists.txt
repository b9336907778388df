set(python ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/codegen
    ${Python3_EXECUTABLE} -B)

add_test(NAME Generator COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_generator.py)
set_tests_properties(Generator PROPERTIES LABELS codegen)

file(GLOB generator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/codegen/*.py)
add_custom_command(
  OUTPUT Planted.inc
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/generate_planted.py Planted.inc
  DEPENDS ${generator} generate_planted.py planted.schema)
add_custom_target(generate_planted DEPENDS Planted.inc)
# The linters build only sconce_generate, and need this file too.
add_dependencies(sconce_generate generate_planted)

sconce_add_test(codegen INTERNAL)
add_dependencies(codegen_test generate_planted)
target_include_directories(codegen_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
