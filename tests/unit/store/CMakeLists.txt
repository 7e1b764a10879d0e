fedcast_tests(store fc_store)
