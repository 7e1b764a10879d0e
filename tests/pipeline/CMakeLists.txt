# The jobs and their library, which ops/chaos uses too.
add_library(probe MODULE probe.c)
target_include_directories(probe PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
set_target_properties(probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/jobs)
file(GLOB jobs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} jobs/*.json)
foreach(job ${jobs})
  configure_file(${job} ${job} COPYONLY)
endforeach()

add_library(fc_pipeline_rig STATIC rig.c workload.c)
target_link_libraries(fc_pipeline_rig PUBLIC fc_store fc_kafka_testing)
add_dependencies(fc_pipeline_rig fedcast_program probe)

# Registers test_NAME.c as pipeline.NAME.QUEUE, for each of the queues.
function(fedcast_pipeline_test name)
  add_executable(test_pipeline_${name} test_${name}.c)
  target_link_libraries(test_pipeline_${name} PRIVATE fc_pipeline_rig)
  foreach(queue ${ARGN})
    add_test(NAME pipeline.${name}.${queue} COMMAND test_pipeline_${name} ${queue})
    set_tests_properties(pipeline.${name}.${queue} PROPERTIES TIMEOUT 600)
    if(queue STREQUAL kafka)
      set_tests_properties(pipeline.${name}.${queue} PROPERTIES LABELS kafka)
    endif()
  endforeach()
endfunction()

fedcast_pipeline_test(space own-cluster embedded)
fedcast_pipeline_test(sessions kafka)
foreach(name kills stages select clients rounds run junk upload)
  fedcast_pipeline_test(${name} kafka embedded)
endforeach()
fedcast_pipeline_test(brokers kafka)
fedcast_pipeline_test(disk embedded)
fedcast_pipeline_test(head_start embedded)

# It needs a broker whose folder it can see, and shares the one that tests/kafka starts.
set_tests_properties(pipeline.space.own-cluster PROPERTIES FIXTURES_REQUIRED kafka.security
                     LABELS "kafka;own-cluster"
                     ENVIRONMENT FEDCAST_TEST_CLUSTER=${PROJECT_BINARY_DIR}/tests/kafka/security)
