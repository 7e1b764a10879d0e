/* The JSON of an Avro schema, with only the attributes that say how its data is laid out. */
#ifndef FC_FORMATS_AVRO_SCHEMA_JSON_H
#define FC_FORMATS_AVRO_SCHEMA_JSON_H

#include "base/buffer.h"

#include <jansson.h>

/* Defaults, docs and the like are skipped whatever they hold, such as the NaN that Python writes.
 * Strings may be any bytes, and a scalar that is no string or integer becomes null. The caller owns
 * *out. */
fc_status fc_avro_schema_json_load(fc_bytes text, json_t **out, fc_error *err);

#endif
