sconce_add_test(index INTERNAL)
