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
find_package(PkgConfig REQUIRED)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
configure_file(${root}/c10/macros/Config.h.in generated/c10/macros/Config.h)
include_directories(${root} ${root}/aten/src ${PROJECT_BINARY_DIR}/generated)
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB_RECURSE c10_sources ${root}/c10/util/*.cpp ${root}/c10/core/*.cpp)
add_library(c10 STATIC ${c10_sources})
target_link_libraries(c10 PUBLIC fmt::fmt)
link_libraries(c10)

file(GLOB io_sources ${aten}/io/internal/*.cpp)
add_library(io STATIC ${io_sources})
target_link_libraries(io PRIVATE PkgConfig::minizip)
link_libraries(io)
add_executable(safetensors Safetensors.cpp)
add_executable(cache_entry CacheEntry.cpp ${aten}/cuda/jit/BlobEntry.cpp)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_target(generate
  COMMAND Python3::Interpreter -B ${root}/tools/codegen/generate.py ${PROJECT_BINARY_DIR}/generated
  BYPRODUCTS generated/ATen/core/TensorMethods.inc)
file(GLOB_RECURSE core_sources ${aten}/core/*.cpp)
file(GLOB program_sources ${aten}/program/graph/*.cpp ${aten}/program/passes/*.cpp
     ${aten}/program/optimise/*.cpp)
add_library(readers STATIC ${core_sources} ${program_sources})
add_dependencies(readers generate)
# Tensor's methods name operators that no reader calls. One that did would crash.
target_link_options(readers INTERFACE -no-pie LINKER:--unresolved-symbols=ignore-all)
link_libraries(readers)

add_library(schemas OBJECT Schemas.cpp)
target_compile_definitions(schemas PRIVATE SCONCE_FAMILIES="${aten}/native")
add_executable(schema Schema.cpp)
add_executable(formula Formula.cpp)
add_executable(graph Graph.cpp $<TARGET_OBJECTS:schemas>)
add_executable(archive Archive.cpp $<TARGET_OBJECTS:schemas>)
