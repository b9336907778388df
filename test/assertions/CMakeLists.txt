sconce_add_test(assertions CUDA)
