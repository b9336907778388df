sconce_add_test(sort INTERNAL)
