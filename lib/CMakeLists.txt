# Declares the current folder as the layer fc_NAME. Its headers, spelled "NAME/file.h", are visible
# only to targets that depend on it, so a dependency in the wrong direction fails the build.
#   USES   the layers below it
#   ADAPTS outside libraries, whose headers stay private to it
#   APART  its folders that are built as something else
function(fedcast_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;ADAPTS;APART" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.h)
  foreach(folder ${LAYER_APART})
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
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

foreach(layer base privacy types values formats engine job db aggregate queue messages table store runner client
              replay status api)
  add_subdirectory(${layer})
endforeach()
