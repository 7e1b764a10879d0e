add_library(fc_host STATIC prints.c run.c serve.c values.c)
target_link_libraries(fc_host PUBLIC fc_engine Threads::Threads)

add_executable(fedcast-host main.c)
target_link_libraries(fedcast-host PRIVATE fc_host)
target_link_options(fedcast-host PRIVATE LINKER:--as-needed)
set_target_properties(fedcast-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS fedcast-host RUNTIME DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fedcast)

# The python engine: the same loop as a library, which the user's interpreter loads through ctypes.
add_library(fedcast-host-library MODULE python/calls.c python/columns.c python/generators.c
                                        python/views.c)
target_link_libraries(fedcast-host-library PRIVATE fc_host)
target_link_options(fedcast-host-library PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
set_target_properties(fedcast-host-library PROPERTIES PREFIX "" OUTPUT_NAME fedcast-host
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS fedcast-host-library LIBRARY DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fedcast)

set(package ${PROJECT_SOURCE_DIR}/tools/python/fedcast)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${package} ${package}/_call.py ${package}/_child/*.py)
foreach(script ${scripts})
  set(copy ${PROJECT_BINARY_DIR}/fedcast-python/${script})
  add_custom_command(OUTPUT ${copy} DEPENDS ${package}/${script}
                     COMMAND ${CMAKE_COMMAND} -E copy ${package}/${script} ${copy})
  list(APPEND copies ${copy})
  cmake_path(GET script PARENT_PATH folder)
  install(FILES ${package}/${script}
          DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fedcast/fedcast-python/${folder})
endforeach()
add_custom_target(fedcast-host-scripts DEPENDS ${copies})
add_dependencies(fedcast-host fedcast-host-library fedcast-host-scripts)
