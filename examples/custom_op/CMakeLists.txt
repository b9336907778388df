function(add_custom_op_example name library with_cuda)
  add_executable(${name} lookup.cpp main.cpp $<$<BOOL:${with_cuda}>:lookup.cu>)
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

add_custom_op_example(custom_op sconce::aten ${SCONCE_WITH_CUDA})
if(BUILD_TESTING)
  add_test(NAME custom_op COMMAND custom_op)
endif()

# The very same files, against PyTorch.
if(SCONCE_LIBTORCH_DIR)
  include(${PROJECT_SOURCE_DIR}/cmake/Libtorch.cmake)
  add_custom_op_example(custom_op_libtorch libtorch ${SCONCE_LIBTORCH_WITH_CUDA})
endif()
