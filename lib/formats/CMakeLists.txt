pkg_check_modules(AVRO_CODECS REQUIRED IMPORTED_TARGET GLOBAL zlib snappy libzstd)
fedcast_layer(formats USES values ADAPTS PkgConfig::AVRO_CODECS PkgConfig::JANSSON
                                      PkgConfig::SQLITE ${UNISTRING_LIBRARY} m)
