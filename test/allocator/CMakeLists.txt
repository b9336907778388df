sconce_add_test(allocator C10 CUDA)
