fedcast_layer(codec USES values)
