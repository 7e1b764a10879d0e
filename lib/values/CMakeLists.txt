fedcast_layer(values USES types ADAPTS m)
