fedcast_layer(base ADAPTS PkgConfig::XXHASH ${UNISTRING_LIBRARY} Threads::Threads m)
