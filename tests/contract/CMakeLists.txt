add_library(fc_queue_testing STATIC records.c)
target_link_libraries(fc_queue_testing PUBLIC fc_queue fc_test_support)

add_library(fc_queue_contract STATIC contract.c)
target_link_libraries(fc_queue_contract PUBLIC fc_queue_testing Threads::Threads)

fedcast_tests(contract fc_queue_contract fc_faulty_queue)
set_tests_properties(contract.kafka PROPERTIES LABELS kafka)
