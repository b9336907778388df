sconce_add_test(checks CUDA)
if(TARGET checks_test)
  find_file(SCONCE_DRIVER_STUB libcuda.so
    PATHS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/../lib64 PATH_SUFFIXES stubs
    NO_DEFAULT_PATH)
  target_compile_definitions(checks_test PRIVATE SCONCE_DRIVER_STUB="${SCONCE_DRIVER_STUB}")
  if(TARGET sconce_command)
    add_dependencies(checks_test sconce_command)
    target_link_libraries(checks_test PRIVATE nlohmann_json::nlohmann_json)
    target_compile_definitions(checks_test PRIVATE SCONCE_COMMAND="$<TARGET_FILE:sconce_command>")
  endif()
endif()
