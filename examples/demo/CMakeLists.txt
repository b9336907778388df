add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE sconce::aten)
target_compile_definitions(demo PRIVATE
  DEMO_MODEL="${PROJECT_SOURCE_DIR}/test/program/programs/encoder.pt2")

if(BUILD_TESTING)
  add_test(NAME demo COMMAND demo)
endif()
