fedcast_tests(privacy fc_privacy)
