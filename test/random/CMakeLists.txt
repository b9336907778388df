sconce_add_test(random INTERNAL)
