fedcast_layer(replay USES client aggregate ADAPTS PkgConfig::SQLITE m)

# A container carries its schema, so each becomes a list of bytes that C can include.
foreach(name manifest recorded)
  set(schema ${PROJECT_SOURCE_DIR}/schemas/${name}.avsc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
  file(READ ${schema} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  file(CONFIGURE OUTPUT ${name}.avsc.inc CONTENT "${bytes}\n")
endforeach()
target_include_directories(fc_replay PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
