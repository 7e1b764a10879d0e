# What `cmake --install` and CPack deliver. Nothing installed holds the prefix, so an installation
# may be moved. fedcast-host and the engines' modules are installed from their own folders.
include(CMakePackageConfigHelpers)

# The library. Its objects are built with hidden visibility, so it exports only what is FC_API.
get_property(layers GLOBAL PROPERTY FEDCAST_LAYERS)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(fedcast_library SHARED ${objects})
target_link_libraries(fedcast_library PUBLIC fedcast_headers PRIVATE ${layers})
target_link_options(fedcast_library PRIVATE LINKER:--as-needed)
add_dependencies(fedcast_library fedcast-host)
set_target_properties(fedcast_library PROPERTIES
                      OUTPUT_NAME fedcast EXPORT_NAME fedcast LINKER_LANGUAGE C
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A native computation needs the headers, and links nothing.
add_library(fedcast_headers INTERFACE)
target_include_directories(fedcast_headers INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(fedcast_headers PROPERTIES EXPORT_NAME headers)

install(TARGETS fedcast_program)
install(TARGETS fedcast_library fedcast_headers EXPORT fedcast)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/lib/include/fedcast TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/fedcast)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/ops/systemd/ DESTINATION lib/systemd/system)

# Finding the library
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fedcast)
install(EXPORT fedcast NAMESPACE fedcast:: FILE fedcastConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(fedcastConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fedcastConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(fedcast.pc.in fedcast.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fedcast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs, as FOLDER/NAME, what the program prints when it is given the remaining arguments.
function(fedcast_install_printed folder name)
  add_custom_command(OUTPUT ${name} DEPENDS fedcast_program VERBATIM
                     COMMAND fedcast_program ${ARGN} > ${name}.draft
                     COMMAND ${CMAKE_COMMAND} -E rename ${name}.draft ${name})
  add_custom_target(printed_${name} ALL DEPENDS ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()

fedcast_install_printed(${CMAKE_INSTALL_MANDIR}/man1 fedcast.1 manual --format man)
fedcast_install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions fedcast.bash
                        completion bash)
fedcast_install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d fedcast.fish
                        completion fish)
fedcast_install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions _fedcast completion zsh)

add_custom_target(commands-doc VERBATIM
  COMMAND fedcast_program manual --format markdown > ${PROJECT_SOURCE_DIR}/docs/commands.md)

# The Debian package
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT
    "Fedcast maintainers <maintainers@users.noreply.fedcast.example>"
    CACHE STRING "The maintainer of the Debian package")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "fedcast runs TensorFlow Federated's broadcast and MapReduce forms on Kafka or
on an embedded queue. This package holds the program, the C library with its
headers, the Avro schemas of the topics, and systemd units.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# These two are needed for their behaviour, which is newer than the symbols that we use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "librdkafka1 (>= 2.0.2), libsqlite3-0 (>= 3.38)")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
include(CPack)
