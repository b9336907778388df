find_package(CLI11 REQUIRED)
add_executable(embed Main.cpp Service.cpp)
target_link_libraries(embed PRIVATE sconce::aten CLI11::CLI11)
