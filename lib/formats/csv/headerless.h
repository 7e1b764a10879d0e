/* Telling a CSV file's first row of data from a header. */
#ifndef FC_FORMATS_CSV_HEADERLESS_H
#define FC_FORMATS_CSV_HEADERLESS_H

#include "formats/csv/header.h"

/* FC_ERR_INPUT if `header`, which `splitter` has just passed, may be data. `wanted` are the names
 * that it was found by. */
fc_status fc_csv_refuse_headerless(const fc_csv_splitter *splitter, const fc_csv_header *header,
                                   const fc_csv_names *wanted, fc_error *err);

#endif
