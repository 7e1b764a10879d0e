/* Flat rows from JSON Lines, or from one array of objects. See formats/format.h. */
#ifndef FC_FORMATS_JSON_ROWS_H
#define FC_FORMATS_JSON_ROWS_H

#include "formats/row_sink.h"
#include "formats/source.h"

fc_status fc_json_rows_read(const fc_client_source *source, fc_row_sink *sink, fc_error *err);

#endif
