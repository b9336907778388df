sconce_add_test(reduce INTERNAL)
