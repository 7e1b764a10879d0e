fedcast_tests(values fc_values fc_formats fc_random_values)

# Each mistake must stop the compiler even with warnings off. The control shows that nothing else
# in the file does.
foreach(case CONTROL ASSIGN PASS HALVES GETTER WRITE)
  add_test(NAME values.mixed_views_${case}
           COMMAND ${CMAKE_C_COMPILER} -std=c11 -w -fsyntax-only -DCASE_${case}
                   -I${PROJECT_SOURCE_DIR}/lib/include ${CMAKE_CURRENT_SOURCE_DIR}/mixed_views.c)
  if(NOT case STREQUAL CONTROL)
    set_tests_properties(values.mixed_views_${case} PROPERTIES WILL_FAIL TRUE)
  endif()
endforeach()
add_library(fc_mixed_views_control OBJECT mixed_views.c)
target_link_libraries(fc_mixed_views_control PRIVATE fc_values)
