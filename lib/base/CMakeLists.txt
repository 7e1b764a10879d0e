fedcast_layer(base ADAPTS PkgConfig::XXHASH PkgConfig::SODIUM ${UNISTRING_LIBRARY} Threads::Threads m
                          ${CMAKE_DL_LIBS})

# The host program and the modules are found by relative paths, so that any prefix works.
set(libexec_folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fedcast)
file(RELATIVE_PATH libexec_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${libexec_folder})
file(RELATIVE_PATH libexec_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${libexec_folder})
file(REAL_PATH ${PROJECT_BINARY_DIR} build_tree)
set_source_files_properties(installed.c PROPERTIES COMPILE_DEFINITIONS
  "FC_LIBEXEC_FROM_BIN=\"${libexec_from_bin}\";FC_LIBEXEC_FROM_LIB=\"${libexec_from_lib}\";FC_BUILD_TREE=\"${build_tree}\"")
