sconce_add_test(resample INTERNAL)
