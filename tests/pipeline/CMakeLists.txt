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
foreach(name kills stages select clients rounds run junk upload remade)
  fedcast_pipeline_test(${name} kafka embedded)
endforeach()
fedcast_pipeline_test(brokers kafka)
fedcast_pipeline_test(partitions kafka)
fedcast_pipeline_test(disk embedded)
fedcast_pipeline_test(bounds kafka embedded)
fedcast_pipeline_test(damage embedded)
target_link_libraries(test_pipeline_damage PRIVATE PkgConfig::SQLITE)
fedcast_pipeline_test(head_start embedded)
fedcast_pipeline_test(upgrade embedded)

# It needs a broker whose folder it can see, and shares the one that tests/kafka starts.
set_tests_properties(pipeline.space.own-cluster PROPERTIES FIXTURES_REQUIRED kafka.security
                     LABELS "kafka;own-cluster"
                     ENVIRONMENT FEDCAST_TEST_CLUSTER=${PROJECT_BINARY_DIR}/tests/kafka/security)

# A host program with another engine beside it, and an SQLite that claims another version.
set(drawing ${CMAKE_CURRENT_BINARY_DIR}/drawing)
add_library(drawing_engine MODULE drawing_engine.c)
target_link_libraries(drawing_engine PRIVATE fc_engine)
set_target_properties(drawing_engine PROPERTIES PREFIX "" OUTPUT_NAME fedcast-tensorflow
                                                LIBRARY_OUTPUT_DIRECTORY ${drawing})
add_custom_command(OUTPUT ${drawing}/fedcast-host DEPENDS fedcast-host drawing_engine
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:fedcast-host> ${drawing})
add_library(other_sqlite MODULE other_sqlite.c)
target_compile_options(other_sqlite PRIVATE -fno-sanitize=all)
target_link_options(other_sqlite PRIVATE -fno-sanitize=all)
add_custom_target(other_engines DEPENDS ${drawing}/fedcast-host other_sqlite)
add_dependencies(fc_pipeline_rig other_engines)
target_compile_definitions(fc_pipeline_rig PUBLIC DRAWING_HOST="${drawing}/fedcast-host"
                                                  OTHER_SQLITE="$<TARGET_FILE:other_sqlite>")
fedcast_pipeline_test(key kafka embedded)
fedcast_pipeline_test(data kafka embedded)
fedcast_pipeline_test(data_life kafka embedded)
target_link_libraries(test_pipeline_data_life PRIVATE fc_client)
fedcast_pipeline_test(retry kafka embedded)
fedcast_pipeline_test(forget kafka embedded)
target_link_libraries(test_pipeline_forget PRIVATE fc_client)
fedcast_pipeline_test(outage embedded)
target_link_libraries(test_pipeline_outage PRIVATE fc_client)
fedcast_pipeline_test(endings kafka embedded)
fedcast_pipeline_test(gc kafka embedded)
fedcast_pipeline_test(isolation kafka embedded)
fedcast_pipeline_test(abilities kafka embedded)
