fedcast_layer(client USES aggregate runner formats ADAPTS PkgConfig::JANSSON m)
