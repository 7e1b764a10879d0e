add_library(arrow_probe MODULE probe.c)
target_link_libraries(arrow_probe PRIVATE fc_formats)
set_target_properties(arrow_probe PROPERTIES PREFIX "")
