fedcast_layer(run USES runner files ADAPTS m)
