set(program ${PROJECT_SOURCE_DIR}/tools/fedcast)
fedcast_tests(tool)
target_sources(test_tool_arguments PRIVATE ${program}/arguments.c ${program}/option_value.c)
target_include_directories(test_tool_arguments PRIVATE ${program})
