fedcast_layer(store USES messages queue)
