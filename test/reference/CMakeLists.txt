find_library(EXIF_LIBRARY exif)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h)
if(NOT EXIF_LIBRARY OR NOT EXIF_INCLUDE_DIR)
  message(STATUS "Sconce: test/reference is left out (libexif was not found)")
  return()
endif()
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
set(classify ${PROJECT_SOURCE_DIR}/examples/classify)
add_executable(convert Convert.cpp ${classify}/Image.cpp ${classify}/Orientation.cpp
               ${classify}/Preprocess.cpp)
target_include_directories(convert PRIVATE ${classify})
target_include_directories(convert SYSTEM PRIVATE ${EXIF_INCLUDE_DIR})
target_link_libraries(convert PRIVATE sconce::aten PNG::PNG JPEG::JPEG ${EXIF_LIBRARY})

# The python3 on PATH when the tests run. Each is skipped if that lacks the reference package.
foreach(name safetensors pillow)
  add_test(NAME agrees_with_${name}
           COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/agrees_with_${name}.py $<TARGET_FILE:convert>)
  set_tests_properties(agrees_with_${name} PROPERTIES SKIP_REGULAR_EXPRESSION ModuleNotFoundError)
endforeach()
