fedcast_layer(client USES runner formats ADAPTS PkgConfig::JANSSON m)
