pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# Makes build/examples/NAME a job folder: the example's job.json, beside the library that it names.
function(fedcast_native_example name library)
  add_library(${library} MODULE ${ARGN})
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
  set_target_properties(${library} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  configure_file(${name}/job.json ${name}/job.json COPYONLY)
endfunction()

add_library(example_idx STATIC images/idx.c)
target_include_directories(example_idx PUBLIC images)
target_link_libraries(example_idx PRIVATE PkgConfig::ZLIB)

add_executable(split-images images/split.c)
target_link_libraries(split-images PRIVATE example_idx fc_formats)

# The maths of each example is a library of its own, so that benchmarks can call it in a plain loop.
add_library(example_linear STATIC fashion-eval/linear.c)
target_include_directories(example_linear PUBLIC fashion-eval images)
target_link_libraries(example_linear PRIVATE PkgConfig::OPENBLAS)
add_library(example_network STATIC fedavg/network.c fedavg/thin.c)
target_include_directories(example_network PUBLIC fedavg images)
target_link_libraries(example_network PRIVATE PkgConfig::OPENBLAS m)
target_compile_options(example_linear PRIVATE -O3)
target_compile_options(example_network PRIVATE -O3 -ffp-contract=fast)

fedcast_native_example(fashion-eval fashion_eval fashion-eval/evaluate.c)
target_link_libraries(fashion_eval PRIVATE example_linear)
add_executable(summarize-fashion fashion-eval/summarize.c)
target_link_libraries(summarize-fashion PRIVATE PkgConfig::JANSSON)

fedcast_native_example(fedavg fedavg fedavg/fedavg.c fedavg/model.c)
target_link_libraries(fedavg PRIVATE example_network)
fedcast_native_example(private-fedavg private_fedavg private-fedavg/private_fedavg.c fedavg/model.c)
target_link_libraries(private_fedavg PRIVATE example_network)
target_compile_options(private_fedavg PRIVATE -O3)
fedcast_native_example(scaffold scaffold scaffold/scaffold.c fedavg/model.c)
target_link_libraries(scaffold PRIVATE example_network)

fedcast_native_example(sparse topics sparse/topics.c)
target_link_libraries(topics PRIVATE m)
configure_file(sparse/evaluate.json sparse/evaluate.json COPYONLY)

if(FEDCAST_TESTS)
  foreach(name basket fashion-eval fedavg private-fedavg private-wordcount scaffold wordcount)
    add_test(NAME examples.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/examples/check ${name})
    set_tests_properties(examples.${name} PROPERTIES
                         TIMEOUT 600 ENVIRONMENT FEDCAST_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endif()
