sconce_add_test(jit INTERNAL CUDA)
