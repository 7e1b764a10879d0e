#include "formats/csv/row_reader.h"

#include "formats/csv/table.h"
#include "formats/field_guess.h"

static fc_status read_rows(fc_csv_table *table, size_t id_index, fc_row_sink *sink, fc_error *err) {
    for (;;) {
        bool found;
        fc_status status = fc_csv_table_read(table, &found, err);
        if (status != FC_OK || !found) return status;
        if (sink->ids) {
            fc_column_add_text(sink->ids, fc_csv_table_cell(table, id_index));
            fc_column_end_row(sink->ids);
        }
        status = fc_row_sink_add(sink, fc_csv_table_line(table), fc_csv_table_row_size(table), err);
        if (status != FC_OK) return status;
    }
}

fc_status fc_csv_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err) {
    fc_csv_table *table = NULL;
    size_t id_index = 0;
    fc_status status = fc_csv_table_open_source(file, sink->rows->type, &table, err);
    if (status == FC_OK && sink->ids)
        status = fc_csv_table_find(table, file->client_column, &id_index, err);
    if (status == FC_OK) status = fc_csv_table_bind(table, sink->rows, err);
    if (status == FC_OK) status = read_rows(table, id_index, sink, err);
    fc_csv_table_close(table);
    return status;
}

fc_status fc_csv_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err) {
    fc_csv_table *table = NULL;
    fc_status status = fc_csv_table_open_source(file, NULL, &table, err);
    if (status != FC_OK) return status;
    fc_csv_guess *found = fc_alloc(fc_csv_table_width(table), sizeof *found);
    status = fc_csv_table_guess(table, found, err);
    for (size_t i = 0; status == FC_OK && i < fc_csv_table_width(table); i++) {
        fc_field_guess *guess = FC_PUSH(fc_field_guess, guesses);
        *guess = (fc_field_guess){.name = fc_strdup(fc_csv_table_name(table, i)),
                                  .is_row_numbers = found[i].is_row_numbers};
        status = fc_type_new_tensor(found[i].dtype, NULL, 0, &guess->type, err);
    }
    free(found);
    fc_csv_table_close(table);
    return status;
}
