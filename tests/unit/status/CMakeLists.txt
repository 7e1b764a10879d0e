fedcast_tests(status fc_status fc_stages Threads::Threads)
set_tests_properties(status.skew PROPERTIES LABELS kafka)
