fedcast_tests(status fc_status fc_api Threads::Threads PkgConfig::JANSSON)
set_tests_properties(status.skew PROPERTIES LABELS kafka)
