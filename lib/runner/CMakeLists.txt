fedcast_layer(runner USES store job db ADAPTS Threads::Threads)
