# Formats, which read a lookup's default, stay out of sight of the stages.
fedcast_layer(job USES engine privacy ADAPTS m fc_formats PkgConfig::JANSSON)
