fedcast_tests(job fc_job)
