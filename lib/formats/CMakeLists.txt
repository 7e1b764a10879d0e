pkg_check_modules(AVRO_CODECS REQUIRED IMPORTED_TARGET GLOBAL zlib snappy libzstd)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
fedcast_layer(formats USES values ADAPTS PkgConfig::AVRO_CODECS PkgConfig::JANSSON PkgConfig::SQLITE
                                      PkgConfig::ZIP ${UNISTRING_LIBRARY} m ${CMAKE_DL_LIBS})
