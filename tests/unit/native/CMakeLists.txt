add_library(native_test_plugin MODULE plugin.c)
target_include_directories(native_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
add_library(native_missing_plugin MODULE missing_plugin.c)
target_include_directories(native_missing_plugin PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)

# As a user built it with the headers of the first release.
add_library(native_test_plugin_v1 MODULE plugin.c)
target_include_directories(native_test_plugin_v1 PRIVATE
                           ${PROJECT_SOURCE_DIR}/tests/fixtures/native-v1)

# Stands in for the tensorflow engine, to test the seam.
add_library(native_test_module MODULE module.c)
target_link_libraries(native_test_module PRIVATE fc_engine)

add_library(native_test_rig STATIC rig.c)
target_link_libraries(native_test_rig PUBLIC fc_test_support fc_engine fc_formats Threads::Threads)
target_compile_definitions(native_test_rig PUBLIC
  PLUGIN="$<TARGET_FILE:native_test_plugin>" PLUGIN_V1="$<TARGET_FILE:native_test_plugin_v1>"
  MISSING_PLUGIN="$<TARGET_FILE:native_missing_plugin>" MODULE="$<TARGET_FILE:native_test_module>")
add_dependencies(native_test_rig native_test_plugin native_test_plugin_v1 native_missing_plugin
                 native_test_module fedcast-host)

fedcast_tests(native native_test_rig fc_random_values)
