/* R's write.table begins each row with a name, for which the header has no cell. */
#ifndef FC_FORMATS_CSV_ROW_NAMES_H
#define FC_FORMATS_CSV_ROW_NAMES_H

#include "formats/csv/header.h"

/* Looks at the records that follow `header`, and leaves them unread. FC_ERR_INPUT: their extra cell
 * may as well be a row name as come from a spare separator. */
fc_status fc_csv_find_row_names(const fc_csv_splitter *splitter, const fc_csv_header *header,
                                bool *found, fc_error *err);

#endif
