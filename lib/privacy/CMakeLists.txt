fedcast_layer(privacy USES base ADAPTS m PkgConfig::JANSSON)
