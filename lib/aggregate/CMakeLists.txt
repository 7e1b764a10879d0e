fedcast_layer(aggregate USES job ADAPTS m fc_formats)
# The loops of lanes.c vectorise only at this level. It reorders no float additions.
target_compile_options(fc_aggregate PRIVATE -O3)
