/* Flat rows from JSON Lines; the second also takes one array of objects. See formats/format.h. */
#ifndef FC_FORMATS_JSON_ROWS_H
#define FC_FORMATS_JSON_ROWS_H

#include "formats/row_sink.h"
#include "formats/source.h"

fc_status fc_jsonl_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err);
fc_status fc_json_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err);

#endif
