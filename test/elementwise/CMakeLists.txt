sconce_add_test(elementwise INTERNAL)
