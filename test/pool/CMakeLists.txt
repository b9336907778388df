sconce_add_test(pool INTERNAL)
