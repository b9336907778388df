find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
set(classify ${PROJECT_SOURCE_DIR}/examples/classify)
add_executable(convert Convert.cpp ${classify}/Image.cpp ${classify}/Orientation.cpp
               ${classify}/Preprocess.cpp)
target_include_directories(convert PRIVATE ${classify})
target_link_libraries(convert PRIVATE sconce::aten PNG::PNG JPEG::JPEG)

# The python3 on PATH when the tests run. Each is skipped if that lacks the reference package.
foreach(name safetensors pillow)
  add_test(NAME agrees_with_${name}
           COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/agrees_with_${name}.py $<TARGET_FILE:convert>)
  set_tests_properties(agrees_with_${name} PROPERTIES SKIP_REGULAR_EXPRESSION ModuleNotFoundError)
endforeach()
