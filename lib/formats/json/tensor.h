/* A tensor from nested JSON arrays. */
#ifndef FC_FORMATS_JSON_TENSOR_H
#define FC_FORMATS_JSON_TENSOR_H

#include "formats/json/scanner.h"
#include "values/column.h"

/* Adds the scanner's next value as a row. A failure may leave half a row. */
fc_status fc_json_scan_tensor(fc_json_scanner *scanner, fc_column *tensor, fc_error *err);

#endif
