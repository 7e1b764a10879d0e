fedcast_tests(dashboard fc_dashboard)
