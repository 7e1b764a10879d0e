fedcast_tests(privacy fc_privacy PkgConfig::JANSSON)
