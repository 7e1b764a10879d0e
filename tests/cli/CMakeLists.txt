fedcast_tests(cli PkgConfig::JANSSON)

get_directory_property(tests BUILDSYSTEM_TARGETS)
foreach(test ${tests})
  add_dependencies(${test} fedcast_program)
endforeach()
