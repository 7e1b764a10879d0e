fedcast_layer(engine USES values formats ADAPTS PkgConfig::SQLITE m ${CMAKE_DL_LIBS})
# SQLite is given an allocator and a VFS, which must stay for as long as it does.
target_link_options(fc_engine INTERFACE LINKER:-z,nodelete)

# The host program is found by relative paths, so that an installation works under any prefix.
set(host_folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fedcast)
file(RELATIVE_PATH host_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${host_folder})
file(RELATIVE_PATH host_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${host_folder})
file(REAL_PATH ${PROJECT_BINARY_DIR} build_tree)
set_source_files_properties(child/paths.c PROPERTIES COMPILE_DEFINITIONS
  "FC_HOST_FROM_BIN=\"${host_from_bin}\";FC_HOST_FROM_LIB=\"${host_from_lib}\";FC_BUILD_TREE=\"${build_tree}\"")
