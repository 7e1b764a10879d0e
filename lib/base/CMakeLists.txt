fedcast_layer(base ADAPTS PkgConfig::XXHASH PkgConfig::SODIUM ${UNISTRING_LIBRARY} Threads::Threads m)
