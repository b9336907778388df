sconce_add_test(launch C10 CUDA)
