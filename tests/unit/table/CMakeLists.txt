fedcast_tests(table fc_table)
