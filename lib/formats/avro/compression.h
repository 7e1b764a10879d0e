/* The codecs of Avro containers. */
#ifndef FC_FORMATS_AVRO_COMPRESSION_H
#define FC_FORMATS_AVRO_COMPRESSION_H

#include "base/buffer.h"

/* Replaces the content of `out`. FC_ERR_INPUT: `block` is damaged, or expands beyond `limit`. */
typedef fc_status (*fc_avro_expander)(fc_bytes block, size_t limit, fc_buffer *out, fc_error *err);

/* Gives NULL for the codec "null". FC_ERR_INPUT: the codec is not supported. */
fc_status fc_avro_expander_find(fc_bytes codec, fc_avro_expander *out, fc_error *err);

#endif
