add_library(fc_faulty_queue STATIC faulty_queue.c faulty_queue_member.c faulty_queue_world.c)
target_include_directories(fc_faulty_queue PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fc_faulty_queue PUBLIC fc_queue)
