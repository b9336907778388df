add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE sconce::aten)

if(BUILD_TESTING)
  add_test(NAME demo COMMAND demo)
endif()
