sconce_add_test(generate)
set(example ${PROJECT_SOURCE_DIR}/examples/generate)
target_sources(generate_test PRIVATE
  ${example}/Batcher.cpp ${example}/Decoder.cpp ${example}/JsonLines.cpp ${example}/Sampling.cpp)
target_link_libraries(generate_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(generate_test PRIVATE SCONCE_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
