pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)

# The page's files become arrays in the program, so that it serves nothing from disk.
file(GLOB assets CONFIGURE_DEPENDS assets/*)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
add_custom_command(OUTPUT ${embedded}
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/assets
                           -DOUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
                   DEPENDS ${assets} embed.cmake VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
add_library(fc_dashboard STATIC ${sources} ${embedded})
target_include_directories(fc_dashboard PUBLIC ..)
target_link_libraries(fc_dashboard PUBLIC fc_status fc_stages
                                   PRIVATE PkgConfig::MICROHTTPD Threads::Threads)
target_link_libraries(fedcast_program PRIVATE fc_dashboard)
