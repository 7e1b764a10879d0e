fedcast_layer(runner USES store table job db ADAPTS Threads::Threads)
