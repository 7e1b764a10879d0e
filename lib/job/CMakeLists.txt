fedcast_layer(job USES engine ADAPTS PkgConfig::JANSSON)
