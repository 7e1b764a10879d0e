fedcast_tests(files fc_files fc_random_values)
