# Formats, which read a lookup's default, stay out of sight of the stages.
fedcast_layer(job USES engine ADAPTS fc_formats PkgConfig::JANSSON)
