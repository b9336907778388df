sconce_add_test(dispatch)
