#include "formats/csv/row_reader.h"

#include "formats/csv/table.h"

fc_status fc_csv_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err) {
    fc_csv_table *table;
    size_t id_index = 0;
    fc_status status = fc_csv_table_open(file, FC_CSV_CLIENTS, sink->rows->type, &table, err);
    if (!table) return status;
    if (sink->ids) status = fc_csv_table_find(table, file->client_column, &id_index, err);
    if (status == FC_OK) status = fc_csv_table_bind(table, sink->rows, err);
    if (status == FC_OK) status = fc_csv_table_read_all(table, id_index, sink, err);
    fc_csv_table_close(table);
    return status;
}

fc_status fc_csv_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err) {
    fc_csv_table *table;
    size_t id_index;
    fc_status status = fc_csv_table_open(file, FC_CSV_CLIENTS, NULL, &table, err);
    if (!table) return status;
    if (file->client_column) status = fc_csv_table_find(table, file->client_column, &id_index, err);
    if (status == FC_OK) status = fc_csv_table_guess(table, guesses, err);
    fc_csv_table_close(table);
    return status;
}
