/* A table of an SQLite file as rows. These are the functions of format.h. */
#ifndef FC_FORMATS_SQLITE_TABLE_H
#define FC_FORMATS_SQLITE_TABLE_H

#include "formats/row_sink.h"
#include "formats/source.h"

fc_status fc_sqlite_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err);
fc_status fc_sqlite_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err);

#endif
