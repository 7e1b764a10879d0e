fedcast_layer(engine USES codec ADAPTS PkgConfig::SQLITE m)
