/* The JSON of the LEAF benchmark: {"users": [ID, ...], "user_data": {ID: DATA, ...}}. */
#ifndef FC_FORMATS_JSON_LEAF_H
#define FC_FORMATS_JSON_LEAF_H

#include "formats/json/file.h"
#include "values/column.h"

/* Adds each client's id to `ids`, and then visits its data. */
fc_status fc_json_leaf_visit(fc_json_file *file, fc_column *ids, const fc_json_visitor *visitor,
                             fc_error *err);

#endif
