cmake_minimum_required(VERSION 3.25)
project(MyClassifier LANGUAGES CXX)

find_package(Sconce 0.1 REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)

file(GLOB sources classify/*.cpp)
add_executable(my_classifier ${sources})
target_link_libraries(my_classifier PRIVATE sconce::aten PNG::PNG JPEG::JPEG ${EXIF_LIBRARY})
