/* A computation as its child is told of it: a head in Avro, and then its graph. */
#ifndef FC_ENGINE_CHILD_DESCRIPTION_H
#define FC_ENGINE_CHILD_DESCRIPTION_H

#include "engine/engine.h"

void fc_description_write_head(const fc_computation_spec *spec, fc_buffer *out);

/* Empty for Python, whose child finds the bundle unpacked. */
fc_bytes fc_description_graph(const fc_computation_spec *spec);

/* Fills *spec, which borrows its graph from `bytes` and is never freed. */
fc_status fc_description_read(fc_bytes bytes, fc_computation_spec *spec, fc_error *err);

#endif
