# A project of its own, because libFuzzer needs clang and each target needs only its parser.
# fuzz/run builds and runs them.
cmake_minimum_required(VERSION 3.25)
project(SconceFuzzers LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
set(aten ${root}/aten/src/ATen)

find_package(fmt REQUIRED)
configure_file(${root}/c10/macros/Config.h.in generated/c10/macros/Config.h)
include_directories(${root} ${root}/aten/src ${PROJECT_BINARY_DIR}/generated)
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB_RECURSE c10_sources ${root}/c10/util/*.cpp ${root}/c10/core/*.cpp)
add_library(c10 STATIC ${c10_sources})
target_link_libraries(c10 PUBLIC fmt::fmt)
link_libraries(c10)

file(GLOB io_sources ${aten}/io/internal/*.cpp)
add_executable(safetensors Safetensors.cpp ${io_sources})
add_executable(cache_entry CacheEntry.cpp ${aten}/cuda/jit/BlobEntry.cpp)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_target(generate
  COMMAND Python3::Interpreter -B ${root}/tools/codegen/generate.py ${PROJECT_BINARY_DIR}/generated
  BYPRODUCTS generated/ATen/core/TensorMethods.inc)
add_executable(schema Schema.cpp
  ${aten}/core/function_schema.cpp ${aten}/core/ivalue.cpp ${aten}/core/TensorBase.cpp)
# Drops the tensor methods that the parser never calls, and with them the rest of the library.
target_compile_options(schema PRIVATE -ffunction-sections)
target_link_options(schema PRIVATE LINKER:--gc-sections)
add_dependencies(schema generate)
