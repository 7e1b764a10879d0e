fedcast_layer(db USES engine files ADAPTS PkgConfig::SQLITE)
