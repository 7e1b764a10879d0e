fedcast_layer(files USES codec ADAPTS PkgConfig::AVRO PkgConfig::JANSSON ${UNISTRING_LIBRARY} m)
