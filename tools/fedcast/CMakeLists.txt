file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
get_property(layers GLOBAL PROPERTY FEDCAST_LAYERS)
add_executable(fedcast_program ${sources})
set_target_properties(fedcast_program PROPERTIES OUTPUT_NAME fedcast
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(fedcast_program PRIVATE ${layers} PkgConfig::JANSSON m)
add_dependencies(fedcast_program fedcast-host)
add_subdirectory(dashboard)
