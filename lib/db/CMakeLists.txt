fedcast_layer(db USES job formats ADAPTS PkgConfig::SQLITE)
