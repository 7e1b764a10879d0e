fedcast_tests(queue fc_queue_testing fc_faulty_queue PkgConfig::SQLITE)
