if(NOT SCONCE_WITH_CUDA)
  return()
endif()

find_package(CLI11 REQUIRED)
add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE sconce::aten CLI11::CLI11)

if(BUILD_TESTING)
  foreach(pattern alone twice interleaved moving)
    add_test(NAME serve_${pattern} COMMAND serve --pattern ${pattern})
  endforeach()
endif()
