# Each source file here or in cuda/ is a program, bench_NAME. Given a libtorch, the same file also
# becomes bench_NAME_libtorch. A subfolder that needs more calls sconce_add_benchmark itself.
option(SCONCE_BUILD_BENCHMARKS "Build the benchmarks along with the tests" ON)
if(NOT SCONCE_BUILD_BENCHMARKS)
  return()
endif()

set(SCONCE_LIBTORCH_DIR "" CACHE PATH
    "The folder with libtorch's include/ and lib/, to build the benchmarks against it too")

find_package(benchmark REQUIRED)
add_custom_target(benchmarks)

function(add_harness name with_cuda with_libtorch)
  add_library(${name} STATIC harness/Harness.cpp)
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${name} PUBLIC BENCH_LIBTORCH=${with_libtorch})
  target_link_libraries(${name} PUBLIC benchmark::benchmark)
  if(with_cuda)
    target_sources(${name} PRIVATE harness/DeviceTiming.cpp)
    target_link_libraries(${name} PUBLIC CUDA::cudart)
  endif()
endfunction()

add_harness(sconce_harness "${SCONCE_WITH_CUDA}" 0)
target_link_libraries(sconce_harness PUBLIC sconce::aten)

if(SCONCE_LIBTORCH_DIR)
  include(${PROJECT_SOURCE_DIR}/cmake/Libtorch.cmake)
  add_harness(libtorch_harness "${SCONCE_LIBTORCH_WITH_CUDA}" 1)
  target_link_libraries(libtorch_harness PUBLIC libtorch)
endif()

function(add_benchmark_program target harness)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE ${harness})
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
  add_dependencies(benchmarks ${target})
endfunction()

# sconce_add_benchmark(NAME [CUDA] [SCONCE_ONLY] SOURCE...)
function(sconce_add_benchmark name)
  cmake_parse_arguments(arg "CUDA;SCONCE_ONLY" "" "" ${ARGN})
  if(SCONCE_WITH_CUDA OR NOT arg_CUDA)
    add_benchmark_program(bench_${name} sconce_harness ${arg_UNPARSED_ARGUMENTS})
  endif()
  if(SCONCE_LIBTORCH_DIR AND NOT arg_SCONCE_ONLY AND (SCONCE_LIBTORCH_WITH_CUDA OR NOT arg_CUDA))
    add_benchmark_program(bench_${name}_libtorch libtorch_harness ${arg_UNPARSED_ARGUMENTS})
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp cuda/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  string(TOLOWER ${name} name)
  if(source MATCHES "^cuda/")
    sconce_add_benchmark(${name} CUDA ${source})
  else()
    sconce_add_benchmark(${name} ${source})
  endif()
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/Subfolders.cmake)
sconce_add_subfolders()
