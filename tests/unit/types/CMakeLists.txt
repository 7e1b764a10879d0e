fedcast_tests(types fc_types PkgConfig::JANSSON Threads::Threads)
