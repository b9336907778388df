sconce_add_test(matmul INTERNAL)
