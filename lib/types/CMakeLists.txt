fedcast_layer(types USES base)
