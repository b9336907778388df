sconce_add_test(rnn)
