sconce_add_test(abuse CUDA)
