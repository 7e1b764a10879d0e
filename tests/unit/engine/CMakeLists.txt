fedcast_tests(engine fc_engine fc_formats PkgConfig::SQLITE)
