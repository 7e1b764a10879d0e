fedcast_tests(base fc_base)
