# Declares the current folder as the layer fc_NAME. Its headers, spelled "NAME/file.h", are visible
# only to targets that depend on it, so a dependency in the wrong direction fails the build.
#   USES   the layers below it
#   ADAPTS outside libraries, whose headers stay private to it
function(fedcast_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;ADAPTS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  list(TRANSFORM LAYER_USES PREPEND fc_)
  add_library(fc_${name} STATIC ${sources})
  set_target_properties(fc_${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(fc_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/lib/include)
  target_link_libraries(fc_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_ADAPTS})
  set_property(GLOBAL APPEND PROPERTY FEDCAST_LAYERS fc_${name})
endfunction()

foreach(layer base types values codec files engine db job aggregate queue messages store runner run replay status)
  add_subdirectory(${layer})
endforeach()
