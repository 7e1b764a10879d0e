#include "client/data_type.h"

#include "base/text.h"
#include "db/import_fields.h"
#include "formats/guess.h"
#include "formats/guessed_table.h"

static fc_status type_of_rows(const fc_fields *fields, fc_type **out, fc_error *err) {
    *out = NULL;
    if (fields->count == 0)
        return fc_fail(err, FC_ERR_INPUT, "it has no column of data that a job can read");
    fc_type *row = NULL;
    fc_status status = fc_fields_struct(fields, &row, err);
    if (status == FC_OK) status = fc_type_new_sequence(row, out, err);
    fc_type_free(row);
    return status;
}

/* FC_ERR_INPUT says why rows cannot have such a field. */
static fc_status check_column(const fc_guessed_column *column, fc_error *err) {
    if (!column->type)
        return fc_fail(err, FC_ERR_INPUT, "%s",
                       column->remark ? column->remark : "no type holds it");
    fc_fields alone = {0};
    fc_type *rows;
    fc_fields_add(&alone, column->name, column->type);
    const fc_status status = type_of_rows(&alone, &rows, err);
    fc_type_free(rows);
    fc_fields_free(&alone);
    return status;
}

static fc_status guess_rows(const fc_parts *parts, fc_type **out, fc_error *err) {
    const fc_client_source *source = &parts->source;
    const char *name = fc_source_name(source);
    fc_guessed_table table = {0};
    fc_fields fields = {0};
    fc_status status = fc_guessed_table_read(parts, &table, err);
    if (status == FC_OK && !table.has_rows)
        status = fc_fail(err, FC_ERR_INPUT, "%s has no row to guess the types from", name);
    for (size_t i = 0; status == FC_OK && i < table.count; i++) {
        const fc_guessed_column *column = &table.columns[i];
        if (check_column(column, err) != FC_OK) {
            fc_source_remark(source, "column %s is left out: %s",
                             fc_quote(fc_bytes_of(column->name ? column->name : "")).text,
                             err->message);
            continue;
        }
        if (column->remark) fc_source_remark(source, "%s", column->remark);
        fc_fields_add(&fields, column->name, column->type);
    }
    if (status == FC_OK) status = fc_wrap(err, type_of_rows(&fields, out, err), "%s", name);
    fc_fields_free(&fields);
    fc_guessed_table_free(&table);
    return status;
}

fc_status fc_data_type_guess(const fc_parts *parts, fc_type **out, fc_error *err) {
    *out = NULL;
    return parts->source.client_column || parts->source.is_client_per_file
               ? guess_rows(parts, out, err)
               : fc_guess_client_type(parts, out, err);
}
