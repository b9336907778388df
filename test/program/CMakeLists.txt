sconce_add_test(program INTERNAL)
target_sources(program_test PRIVATE ${PROJECT_SOURCE_DIR}/examples/embed/Service.cpp)
target_compile_definitions(program_test PRIVATE
  SCONCE_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs")
if(TARGET sconce_command)
  add_library(bump MODULE Bump.cpp)
  target_link_libraries(bump PRIVATE sconce::aten)
  add_dependencies(program_test sconce_command bump)
  target_compile_definitions(program_test PRIVATE
    SCONCE_COMMAND="$<TARGET_FILE:sconce_command>" SCONCE_BUMP_LIBRARY="$<TARGET_FILE:bump>")
endif()
