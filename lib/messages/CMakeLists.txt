fedcast_layer(messages USES values ADAPTS PkgConfig::JANSSON APART generator)

add_executable(fedcast-layouts generator/main.c generator/schema.c)
target_link_libraries(fedcast-layouts PRIVATE PkgConfig::AVRO PkgConfig::JANSSON)
target_compile_options(fedcast-layouts PRIVATE -fno-sanitize=all)
target_link_options(fedcast-layouts PRIVATE -fno-sanitize=all)

file(GLOB_RECURSE schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schemas/*.avsc)
add_custom_command(OUTPUT layouts.c DEPENDS fedcast-layouts ${schemas} VERBATIM
                   COMMAND fedcast-layouts layouts.c ${schemas})
target_sources(fc_messages PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/layouts.c)
