fedcast_layer(aggregate USES job ADAPTS m)
