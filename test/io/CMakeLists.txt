sconce_add_test(io)
