sconce_add_test(norm INTERNAL)
