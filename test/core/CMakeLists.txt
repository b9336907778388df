sconce_add_test(core C10)
