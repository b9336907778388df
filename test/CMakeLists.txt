find_package(GTest REQUIRED)
include(GoogleTest)

# sconce_add_test(AREA [C10] [INTERNAL] [CUDA]) makes AREA_test from the current folder's sources.
#   C10       links sconce::c10 alone
#   INTERNAL  links the library's objects, so that hidden symbols can be reached
#   CUDA      uses the CUDA runtime, and is left out of a CPU-only build
function(sconce_add_test area)
  cmake_parse_arguments(arg "C10;INTERNAL;CUDA" "" "" ${ARGN})
  if(arg_CUDA AND NOT SCONCE_WITH_CUDA)
    return()
  endif()
  set(library sconce_$<IF:$<BOOL:${arg_C10}>,c10,aten>)
  sconce_glob_sources(sources)
  add_executable(${area}_test ${sources})
  sconce_unite_by_folder(${area}_test)
  target_include_directories(${area}_test PRIVATE ${PROJECT_SOURCE_DIR}/test)
  # Tests spend their time in the library; optimising them only slows the build.
  target_compile_options(${area}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(${area}_test PRIVATE
    ${library}$<$<BOOL:${arg_INTERNAL}>:_objects> GTest::gtest_main fmt::fmt
    $<TARGET_NAME_IF_EXISTS:sconce_test_support> $<$<BOOL:${arg_CUDA}>:CUDA::cudart_static>)
  gtest_discover_tests(${area}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${area})
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area ${areas})
  cmake_path(GET area PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

set(SCONCE_CONFORMANCE_DIR "" CACHE PATH "A folder that holds replay.cpp and its recorded cases")
if(SCONCE_CONFORMANCE_DIR)
  find_package(ZLIB REQUIRED)
  add_executable(replay ${SCONCE_CONFORMANCE_DIR}/replay.cpp)
  target_compile_options(replay PRIVATE -O1)
  target_link_libraries(replay PRIVATE sconce::aten nlohmann_json::nlohmann_json ZLIB::ZLIB)
endif()
