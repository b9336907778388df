sconce_add_test(attention INTERNAL)
