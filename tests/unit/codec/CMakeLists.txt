fedcast_tests(codec fc_codec fc_files fc_random_values)
