fedcast_layer(db USES engine formats ADAPTS PkgConfig::SQLITE)
