add_library(fc_faulty_queue STATIC faulty_queue.c faulty_queue_member.c faulty_queue_world.c)
target_include_directories(fc_faulty_queue PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fc_faulty_queue PUBLIC fc_queue)

add_library(fc_simulation STATIC audit.c mishaps.c process.c scheduler.c simulation.c
                                 workload.c)
target_compile_definitions(fc_simulation PRIVATE
                           FC_SIMULATION_JOBS="${CMAKE_CURRENT_SOURCE_DIR}/jobs")
target_link_libraries(fc_simulation PUBLIC fc_faulty_queue fc_stages)
add_library(fc_simulation_main OBJECT main.c)
target_link_libraries(fc_simulation_main PRIVATE fc_simulation)

add_executable(simulate $<TARGET_OBJECTS:fc_simulation_main>)
target_link_libraries(simulate PRIVATE fc_simulation)
add_test(NAME simulation.seeds COMMAND simulate)
set_tests_properties(simulation.seeds PROPERTIES TIMEOUT 600)
