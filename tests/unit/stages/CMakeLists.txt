fedcast_tests(stages fc_stages)
