if(NOT FEDCAST_EXAMPLES)
  return()
endif()

# build/tools/bench/jobs holds the job files, beside the library that they name.
add_library(bench MODULE jobs/computations.c)
target_include_directories(bench PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
set_target_properties(bench PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/jobs)
file(GLOB jobs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} jobs/*.json)
foreach(job ${jobs})
  configure_file(${job} ${job} COPYONLY)
endforeach()

file(GLOB floors CONFIGURE_DEPENDS floors/*.c)
add_executable(bench-floor ${floors})
target_include_directories(bench-floor PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench-floor PRIVATE fc_api example_idx example_network Threads::Threads)

add_custom_target(benchmarks DEPENDS $<TARGET_NAME_IF_EXISTS:fedcast-tensorflow>
                  $<TARGET_NAME_IF_EXISTS:fedcast-parquet>)
add_dependencies(benchmarks bench bench-floor fedcast_program fedcast_library fedcast-host fedavg
                 private_fedavg)
