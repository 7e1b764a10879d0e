/* Reading Parquet files. These are the functions of format.h. */
#ifndef FC_FORMATS_PARQUET_READER_H
#define FC_FORMATS_PARQUET_READER_H

#include "formats/clients.h"
#include "formats/field_guess.h"
#include "formats/row_sink.h"

#define FC_PARQUET_MAGIC "PAR1"

fc_status fc_parquet_clients_read(const fc_client_source *file, const fc_client_sink *sink,
                                  fc_error *err);
fc_status fc_parquet_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                       fc_error *err);
fc_status fc_parquet_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err);
fc_status fc_parquet_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err);

#endif
