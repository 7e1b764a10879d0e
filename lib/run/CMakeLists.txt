fedcast_layer(run USES runner files ADAPTS PkgConfig::JANSSON m)
