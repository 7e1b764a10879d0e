fedcast_layer(stages USES replay)
