fedcast_tests(engine fc_engine fc_files PkgConfig::SQLITE)
