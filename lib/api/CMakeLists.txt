fedcast_layer(api USES replay stages status)
