sconce_add_test(conv INTERNAL)
