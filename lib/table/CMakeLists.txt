fedcast_layer(table USES messages ADAPTS PkgConfig::SQLITE)
