find_package(CLI11 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

add_executable(classify Image.cpp Main.cpp Orientation.cpp Preprocess.cpp ResNet.cpp)
target_link_libraries(classify PRIVATE sconce::aten CLI11::CLI11 JPEG::JPEG PNG::PNG)
# Optimising CLI11 takes longer than all the rest, and gains nothing.
set_source_files_properties(Main.cpp PROPERTIES COMPILE_OPTIONS -O0)
