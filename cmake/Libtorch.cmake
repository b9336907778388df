# The target `libtorch`, for the PyTorch in SCONCE_LIBTORCH_DIR, and SCONCE_LIBTORCH_WITH_CUDA.
# PyTorch's own package file would enable nvcc and change the flags of the whole project.
set(SCONCE_LIBTORCH_WITH_CUDA OFF)
set(torch_libraries c10 torch_cpu)
if(SCONCE_WITH_CUDA AND EXISTS ${SCONCE_LIBTORCH_DIR}/lib/libtorch_cuda.so)
  set(SCONCE_LIBTORCH_WITH_CUDA ON)
  list(APPEND torch_libraries c10_cuda torch_cuda)
endif()
list(TRANSFORM torch_libraries REPLACE ".+" "${SCONCE_LIBTORCH_DIR}/lib/lib\\0.so")

add_library(libtorch INTERFACE IMPORTED)
target_include_directories(libtorch INTERFACE
  ${SCONCE_LIBTORCH_DIR}/include ${SCONCE_LIBTORCH_DIR}/include/torch/csrc/api/include)
target_link_libraries(libtorch INTERFACE ${torch_libraries})
# The CUDA kernels register themselves when their library loads; no symbol refers to them.
target_link_options(libtorch INTERFACE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)
if(SCONCE_LIBTORCH_WITH_CUDA)
  # Its AT_CUDNN_CHECK calls cuDNN from the user's code.
  find_library(SCONCE_CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
  target_link_libraries(libtorch INTERFACE ${SCONCE_CUDNN_LIBRARY})
endif()
