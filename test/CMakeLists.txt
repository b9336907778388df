find_package(GTest REQUIRED)
find_path(SCONCE_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
include(GoogleTest)

# Under AddressSanitizer, starting a process takes longer than most tests.
set(SCONCE_TEST_FILTER "" CACHE STRING "A --gtest_filter, to run each area's tests in one process")

# Every test is compiled alike, so that all can share one precompiled header.
add_library(sconce_test_options INTERFACE)
target_include_directories(sconce_test_options INTERFACE ${PROJECT_SOURCE_DIR}/test
  ${SCONCE_DLPACK_INCLUDE_DIR}
  $<TARGET_PROPERTY:sconce_aten,INTERFACE_INCLUDE_DIRECTORIES>)
# Tests spend their time in the library; optimising them only slows the build.
target_compile_options(sconce_test_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
target_link_libraries(sconce_test_options INTERFACE GTest::gtest fmt::fmt OpenMP::OpenMP_CXX)

if(SCONCE_WITH_CUDA)
  add_library(sconce_test_kernels OBJECT WaitForKernels.cpp)
  target_link_libraries(sconce_test_kernels PRIVATE sconce_test_options)
endif()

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
  if(SCONCE_PRECOMPILE AND NOT arg_C10)
    target_precompile_headers(${area}_test REUSE_FROM sconce_test_support)
  endif()
  target_link_libraries(${area}_test PRIVATE
    ${library}$<$<BOOL:${arg_INTERNAL}>:_objects> GTest::gtest_main sconce_test_options
    sconce_test_support $<$<BOOL:${arg_CUDA}>:CUDA::cudart_static>)
  if(SCONCE_WITH_CUDA AND NOT arg_C10)
    target_link_libraries(${area}_test PRIVATE sconce_test_kernels)
  endif()
  if(SCONCE_TEST_FILTER)
    add_test(NAME ${area}_test
             COMMAND ${area}_test --gtest_brief=1 --gtest_filter=${SCONCE_TEST_FILTER})
    set_tests_properties(${area}_test PROPERTIES LABELS ${area})
  else()
    gtest_discover_tests(${area}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                         PROPERTIES LABELS ${area})
  endif()
endfunction()

add_subdirectory(support)
file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER areas EXCLUDE REGEX "/support/[^/]+$")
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
