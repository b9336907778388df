find_package(CLI11 QUIET)
if(NOT CLI11_FOUND)
  message(STATUS "Sconce: the sconce command is not built (CLI11 was not found)")
  return()
endif()

sconce_glob_sources(sources)
add_executable(sconce_command ${sources})
add_dependencies(sconce_command sconce_extensions)
set_target_properties(sconce_command PROPERTIES OUTPUT_NAME sconce)
target_include_directories(sconce_command PRIVATE ${PROJECT_SOURCE_DIR}/tools)
# The work is done in the library; optimising the option parser only slows the build.
target_compile_options(sconce_command PRIVATE -O0)
target_link_libraries(sconce_command PRIVATE
  sconce::aten CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
