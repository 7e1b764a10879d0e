fedcast_layer(status USES client ADAPTS m)
