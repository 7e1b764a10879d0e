add_library(fc_privacy_audit OBJECT audit.c)
target_compile_definitions(fc_privacy_audit PRIVATE FC_AUDIT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(fc_privacy_audit PUBLIC fc_api m)

add_executable(privacy_audit)
target_link_libraries(privacy_audit PRIVATE fc_privacy_audit)
foreach(audit sum sampled keys)
  add_test(NAME privacy.audit_${audit} COMMAND privacy_audit ${audit})
  set_tests_properties(privacy.audit_${audit} PROPERTIES TIMEOUT 600)
endforeach()

# As in the simulation, a mutated copy of a source is linked ahead of the real one.
set(mutate ${PROJECT_SOURCE_DIR}/tests/simulation/mutate.cmake)
file(GLOB mutants CONFIGURE_DEPENDS mutants/*.cmake)
foreach(mutant ${mutants})
  cmake_path(GET mutant STEM name)
  include(${mutant})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${mutant})
  add_custom_command(OUTPUT ${name}.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DMUTANT=${mutant} -DOUT=${name}.c
            -P ${mutate}
    DEPENDS ${mutant} ${mutate} ${PROJECT_SOURCE_DIR}/${source})
  add_executable(privacy_mutant_${name} ${name}.c)
  target_link_libraries(privacy_mutant_${name} PRIVATE fc_privacy_audit)
  set_target_properties(privacy_mutant_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME privacy.catches_${name} COMMAND privacy_mutant_${name} ${audit})
  set_tests_properties(privacy.catches_${name} PROPERTIES TIMEOUT 600
                       PASS_REGULAR_EXPRESSION "LEAKS")
endforeach()
