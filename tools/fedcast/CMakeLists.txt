file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
get_property(layers GLOBAL PROPERTY FEDCAST_LAYERS)
add_executable(fedcast_program ${sources})
set_target_properties(fedcast_program PROPERTIES OUTPUT_NAME fedcast
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(fedcast_program PRIVATE ${layers} PkgConfig::JANSSON m)
add_dependencies(fedcast_program fedcast-host)
add_subdirectory(dashboard)

# `init` names the headers' folder, which it finds from the program's own, installed or not.
file(RELATIVE_PATH include_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_source_files_properties(cmd_init.c PROPERTIES COMPILE_DEFINITIONS
                            "FC_INCLUDE_FROM_BIN=\"${include_from_bin}\"")
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/lib/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
