# The test reads the program's own tables, so it is linked from the program's objects.
get_target_property(libraries fedcast_program LINK_LIBRARIES)
fedcast_tests(commands ${libraries})
target_sources(test_commands_tables PRIVATE $<TARGET_OBJECTS:fedcast_program>)
target_include_directories(test_commands_tables PRIVATE ${PROJECT_SOURCE_DIR}/tools/fedcast)
target_link_options(test_commands_tables PRIVATE LINKER:--wrap=main)
add_dependencies(test_commands_tables fedcast_program)
