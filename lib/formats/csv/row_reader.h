/* CSV's part of the table of formats. */
#ifndef FC_FORMATS_CSV_ROW_READER_H
#define FC_FORMATS_CSV_ROW_READER_H

#include "formats/row_sink.h"
#include "formats/source.h"

fc_status fc_csv_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err);
fc_status fc_csv_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err);

#endif
