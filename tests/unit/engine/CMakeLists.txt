fedcast_tests(engine fc_engine fc_formats PkgConfig::SQLITE)
target_sources(test_engine_sql_direct PRIVATE random_query.c)
