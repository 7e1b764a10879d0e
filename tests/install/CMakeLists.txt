function(fedcast_script_test name label script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600
                                          ENVIRONMENT FEDCAST_BUILD=${PROJECT_BINARY_DIR})
endfunction()

fedcast_script_test(install.shells install shells)
fedcast_script_test(install.cluster install cluster embedded)
fedcast_script_test(install.cluster_kafka kafka cluster kafka)

# These take the main job's data from the examples, and link programs that have no sanitizer.
if(FEDCAST_EXAMPLES AND NOT FEDCAST_SANITIZE)
  fedcast_script_test(install.interface install interface)
  fedcast_script_test(install.deb install deb)
  fedcast_script_test(install.from_git install from-git)
endif()

# Built against an installation by the tests. This gives the linters its flags.
add_library(install_consumer OBJECT EXCLUDE_FROM_ALL consumer/consumer.c)
target_link_libraries(install_consumer PRIVATE fedcast_headers)
