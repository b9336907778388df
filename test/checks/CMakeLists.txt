sconce_add_test(checks CUDA)
if(TARGET checks_test)
  find_file(SCONCE_DRIVER_STUB libcuda.so
    PATHS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_LIBRARY_ROOT}/lib64 PATH_SUFFIXES stubs
    NO_DEFAULT_PATH)
  target_compile_definitions(checks_test PRIVATE DRIVER_STUB="${SCONCE_DRIVER_STUB}")
endif()
