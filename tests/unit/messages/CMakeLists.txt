fedcast_tests(messages fc_messages)
