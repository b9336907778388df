find_package(CLI11 REQUIRED)
add_executable(generate Batcher.cpp Decoder.cpp JsonLines.cpp Main.cpp Sampling.cpp)
target_link_libraries(generate PRIVATE sconce::aten CLI11::CLI11 nlohmann_json::nlohmann_json)
