# bench_overhead holds Sconce twice: the real libraries, and a copy built with SCONCE_UNCHECKED,
# which has no checks, registry, stamps, tickets or assertions. That copy is never installed.
option(SCONCE_BENCHMARK_OVERHEAD "Build Sconce a second time, unchecked, to measure the checks" OFF)
if(NOT SCONCE_WITH_CUDA OR NOT SCONCE_BENCHMARK_OVERHEAD)
  return()
endif()

# No timed op runs these, so the copy borrows them, which halves its build time.
set(never_timed "[/_](ATen[/_](native[/_]cpu|io)|c10d)[/_]")

add_library(sconce_unchecked SHARED Workloads.cpp)
foreach(library c10 aten)
  set(original sconce_${library}_objects)
  get_target_property(folder ${original} SOURCE_DIR)
  get_target_property(sources ${original} SOURCES)
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
  list(FILTER sources EXCLUDE REGEX ${never_timed})
  add_library(unchecked_${library} OBJECT ${sources})
  sconce_unite_by_folder(unchecked_${library})
  set_target_properties(unchecked_${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES PRECOMPILE_HEADERS)
    set_property(TARGET unchecked_${library} PROPERTY ${property}
                 $<TARGET_PROPERTY:${original},${property}>)
  endforeach()
  target_include_directories(unchecked_${library} SYSTEM PRIVATE ${SCONCE_CUDA_INCLUDE_DIRS})
  target_compile_definitions(unchecked_${library} PRIVATE SCONCE_UNCHECKED)
  add_dependencies(unchecked_${library} ${original})  # for the generated sources
  target_link_libraries(sconce_unchecked PRIVATE unchecked_${library})
endforeach()

# Last, so that the linker takes each inline function from an unchecked object.
target_link_libraries(sconce_unchecked PRIVATE
  $<FILTER:$<TARGET_OBJECTS:sconce_aten_objects>,INCLUDE,${never_timed}>)
add_dependencies(sconce_unchecked sconce_aten)

target_compile_definitions(sconce_unchecked PRIVATE SCONCE_UNCHECKED)
target_include_directories(sconce_unchecked PRIVATE
  $<TARGET_PROPERTY:sconce_aten_objects,INCLUDE_DIRECTORIES> ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(sconce_unchecked PRIVATE
  fmt::fmt Threads::Threads OpenMP::OpenMP_CXX BLAS::BLAS PkgConfig::minizip ${CMAKE_DL_LIBS})
# Exporting one function keeps the two copies apart.
file(GENERATE OUTPUT exports.map CONTENT "{ global: *unchecked_workload*; local: *; };")
target_link_options(sconce_unchecked PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(sconce_unchecked PROPERTIES SOVERSION 0 EXPORT_COMPILE_COMMANDS OFF)

sconce_add_benchmark(overhead CUDA SCONCE_ONLY Overhead.cpp Workloads.cpp)
target_link_libraries(bench_overhead PRIVATE sconce_unchecked)
