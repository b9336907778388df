sconce_add_test(parallel)
target_link_libraries(parallel_test PRIVATE OpenMP::OpenMP_CXX)
