# One binary, built against PyTorch's stable headers, and two programs that load it.
if(NOT SCONCE_LIBTORCH_DIR)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/Libtorch.cmake)

add_library(stable_op MODULE running_sum.cpp)
target_link_libraries(stable_op PRIVATE libtorch)

function(add_stable_op_host name library)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${library} ${CMAKE_DL_LIBS})
  add_dependencies(${name} stable_op sconce_extensions)
  if(BUILD_TESTING)
    add_test(NAME ${name} COMMAND ${name} $<TARGET_FILE:stable_op>)
  endif()
endfunction()

add_stable_op_host(stable_op_sconce sconce::aten)
add_stable_op_host(stable_op_libtorch libtorch)
