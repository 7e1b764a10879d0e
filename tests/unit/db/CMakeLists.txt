fedcast_tests(db fc_db PkgConfig::SQLITE)
