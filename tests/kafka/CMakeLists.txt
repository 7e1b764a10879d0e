add_library(fc_kafka_testing STATIC broker.c)
target_link_libraries(fc_kafka_testing PUBLIC fc_queue_testing PkgConfig::RDKAFKA Threads::Threads)

fedcast_tests(kafka fc_kafka_testing)
set_tests_properties(kafka.topics kafka.reading kafka.members kafka.identity kafka.transactions
                     PROPERTIES LABELS kafka)
add_dependencies(test_kafka_transactions fedcast_program)

# Gives a test a cluster of its own, which ctest removes even if the test crashes.
function(fedcast_own_cluster name)
  set(kafka ${PROJECT_SOURCE_DIR}/ops/kafka)
  set(test kafka.${name})
  add_test(NAME ${test}.start COMMAND ${kafka} start ${ARGN})
  add_test(NAME ${test}.destroy COMMAND ${kafka} destroy)
  set_tests_properties(${test}.start PROPERTIES FIXTURES_SETUP ${test})
  set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED ${test})
  set_tests_properties(${test}.destroy PROPERTIES FIXTURES_CLEANUP ${test})
  set_tests_properties(${test}.start ${test} ${test}.destroy PROPERTIES LABELS "kafka;own-cluster"
                       ENVIRONMENT FEDCAST_TEST_CLUSTER=${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_property(TEST ${test}.start ${test}.destroy APPEND
               PROPERTY ENVIRONMENT FEDCAST_KAFKA_DIR=${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

# Lets a test use the cluster of kafka.security.
function(fedcast_secure_cluster name)
  set_tests_properties(kafka.${name} PROPERTIES FIXTURES_REQUIRED kafka.security
                       LABELS "kafka;own-cluster"
                       ENVIRONMENT FEDCAST_TEST_CLUSTER=${CMAKE_CURRENT_BINARY_DIR}/security)
endfunction()

fedcast_own_cluster(security --secure)
fedcast_secure_cluster(policy)
fedcast_secure_cluster(erasure)
fedcast_own_cluster(replicas --nodes 3)
fedcast_own_cluster(outage)
fedcast_own_cluster(lone --set transaction.state.log.replication.factor=3)
add_dependencies(test_kafka_lone fedcast_program)
fedcast_own_cluster(slow --set transaction.abort.timed.out.transaction.cleanup.interval.ms=200
                    --set transaction.max.timeout.ms=40000 --set quota.window.num=2)
add_dependencies(test_kafka_slow fedcast_program)
add_dependencies(test_kafka_security fedcast_program)
