/* Cells that hold a tensor or a sequence: JSON, or a list as NumPy and Python print it. */
#ifndef FC_FORMATS_CSV_LIST_CELL_H
#define FC_FORMATS_CSV_LIST_CELL_H

#include "formats/json/reader.h"

/* Starts as {.json}, which it then owns. */
typedef struct fc_csv_list_reader {
    fc_json_reader *json;
    bool is_printed; /* The latest cell was not JSON, so the next is unlikely to be. */
    fc_buffer rewritten, text;
} fc_csv_list_reader;

/* Adds a row to the column of `json`, or fails and adds nothing. */
fc_status fc_csv_list_read(fc_csv_list_reader *reader, fc_bytes cell, fc_error *err);
void fc_csv_list_reader_free(fc_csv_list_reader *reader);

#endif
