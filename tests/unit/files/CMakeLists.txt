fedcast_tests(files fc_files)
