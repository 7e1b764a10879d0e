fedcast_layer(engine USES values formats ADAPTS PkgConfig::SQLITE m ${CMAKE_DL_LIBS})
# SQLite is given an allocator and a VFS, which must stay for as long as it does.
target_link_options(fc_engine INTERFACE LINKER:-z,nodelete)
