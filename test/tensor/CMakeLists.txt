sconce_add_test(tensor INTERNAL)
