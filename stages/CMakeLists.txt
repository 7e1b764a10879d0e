fedcast_layer(stages USES run aggregate)
