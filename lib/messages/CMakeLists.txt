fedcast_layer(messages USES codec ADAPTS PkgConfig::JANSSON)
