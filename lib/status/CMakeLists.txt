fedcast_layer(status USES run ADAPTS m)
