sconce_add_test(matrix INTERNAL)
