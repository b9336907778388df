if(SCONCE_WITH_CUDA)
  add_executable(serve_requests Requests.cpp)
  target_link_libraries(serve_requests PRIVATE sconce::aten)
  set_target_properties(serve_requests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
  add_dependencies(benchmarks serve_requests)
endif()
