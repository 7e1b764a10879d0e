fedcast_tests(store fc_store fc_random_values)
