add_library(fc_faulty_queue STATIC faulty_queue.c faulty_queue_member.c faulty_queue_world.c)
target_include_directories(fc_faulty_queue PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fc_faulty_queue PUBLIC fc_queue)

add_library(fc_simulation STATIC audit.c audit_requests.c audit_training.c handicaps.c mishaps.c
                                 process.c scheduler.c simulation.c training.c workload.c)
target_compile_definitions(fc_simulation PRIVATE
                           FC_SIMULATION_JOBS="${CMAKE_CURRENT_SOURCE_DIR}/jobs")
target_link_libraries(fc_simulation PUBLIC fc_faulty_queue fc_api)
# As an object, system.c is linked ahead of the files of lib/base that it replaces.
add_library(fc_simulation_main OBJECT main.c system.c)
target_link_libraries(fc_simulation_main PRIVATE fc_simulation)

add_executable(simulate $<TARGET_OBJECTS:fc_simulation_main>)
target_link_libraries(simulate PRIVATE fc_simulation)
add_test(NAME simulation.seeds COMMAND simulate)
set_tests_properties(simulation.seeds PROPERTIES TIMEOUT 600)

# A mutated copy of a source is linked ahead of its layer, and so takes the place of the real one.
file(GLOB mutants CONFIGURE_DEPENDS mutants/*.cmake)
foreach(mutant ${mutants})
  cmake_path(GET mutant STEM name)
  set(seed 0) # Where the search begins. A rare fault names a seed that meets it.
  include(${mutant})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${mutant})
  add_custom_command(OUTPUT ${name}.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DMUTANT=${mutant} -DOUT=${name}.c
            -P ${CMAKE_CURRENT_SOURCE_DIR}/mutate.cmake
    DEPENDS ${mutant} mutate.cmake ${PROJECT_SOURCE_DIR}/${source})
  add_executable(mutant_${name} ${name}.c $<TARGET_OBJECTS:fc_simulation_main>)
  target_link_libraries(mutant_${name} PRIVATE fc_simulation)
  set_target_properties(mutant_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME simulation.catches_${name} COMMAND mutant_${name} 10000 ${seed})
  set_tests_properties(simulation.catches_${name} PROPERTIES TIMEOUT 600 PASS_REGULAR_EXPRESSION
                       "FAILED (seed|without faults, workload) [0-9]+: r")
  if(seed)
    add_test(NAME simulation.seed_${seed} COMMAND simulate 1 ${seed})
  endif()
endforeach()
