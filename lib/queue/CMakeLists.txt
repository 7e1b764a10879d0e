fedcast_layer(queue USES base ADAPTS PkgConfig::RDKAFKA PkgConfig::SQLITE Threads::Threads)
