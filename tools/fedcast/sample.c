#include "sample.h"

#include "base/text.h"
#include "cli.h"
#include "client/data_type.h"
#include "db/import_fields.h"
#include "engine/sql/form.h"
#include "formats/clients.h"

static void say_left_out(const char *name, const char *cause) {
    fc_cli_print_line(stderr, "fedcast: column %s is left out: %s",
                      fc_quote(fc_bytes_of(name ? name : "")).text, cause);
}

/* Frees the fields. */
static fc_status make_type(fc_fields *fields, bool is_sequence, fc_type **out, fc_error *err) {
    fc_type *row = NULL;
    fc_status status =
        fields->count ? fc_fields_struct(fields, &row, err)
                      : fc_fail(err, FC_ERR_INPUT, "it has no column of data that a job can read");
    fc_fields_free(fields);
    *out = is_sequence ? NULL : fc_type_copy(row);
    if (status == FC_OK && is_sequence) status = fc_type_new_sequence(row, out, err);
    fc_type_free(row);
    return status;
}

/* FC_ERR_INPUT says why a table of SQL cannot have such a field. */
static fc_status check_cell(const char *name, const fc_type *type, fc_error *err) {
    fc_fields alone = {0};
    fc_type *rows = NULL;
    fc_sql_form form;
    fc_fields_add(&alone, name, type);
    fc_status status = make_type(&alone, true, &rows, err);
    if (status == FC_OK) status = fc_sql_table_form(rows, &form, err);
    fc_type_free(rows);
    return status;
}

/* `type` without the fields that SQL cannot see. FC_ERR_INPUT: nothing is left. */
static fc_status fit_to_sql(const fc_type *type, fc_type **out, fc_error *err) {
    const bool is_sequence = fc_type_kind_of(type) == FC_TYPE_SEQUENCE;
    const fc_type *row = is_sequence ? fc_type_child(type, 0) : type;
    if (fc_type_kind_of(row) != FC_TYPE_STRUCT) {
        fc_sql_form form;
        const fc_status status = fc_sql_table_form(type, &form, err);
        *out = status == FC_OK ? fc_type_copy(type) : NULL;
        return status;
    }
    *out = NULL;
    if (fc_type_child_count(row) > FC_SQL_MAX_COLUMNS)
        return fc_fail(err, FC_ERR_INPUT, "it has %zu columns of data, and the limit is %d in SQL",
                       fc_type_child_count(row), FC_SQL_MAX_COLUMNS);
    fc_fields kept = {0};
    for (size_t i = 0; i < fc_type_child_count(row); i++) {
        const char *name = fc_type_field_name(row, i);
        const fc_type *field = fc_type_child(row, i);
        fc_type *fitted = NULL;
        if ((is_sequence ? check_cell(name, field, err) : fit_to_sql(field, &fitted, err)) == FC_OK)
            fc_fields_add(&kept, name, fitted ? fitted : field);
        else
            say_left_out(name, err->message);
        fc_type_free(fitted);
    }
    return make_type(&kept, is_sequence, out, err);
}

static fc_status guess_data(fc_parts *parts, bool is_for_sql, fc_type **out, fc_error *err) {
    const fc_client_source *source = &parts->source;
    fc_type *whole = NULL;
    fc_status status = fc_parts_copy_pipes(parts, err);
    if (status == FC_OK) status = fc_data_type_guess(parts, &whole, err);
    if (status == FC_OK && is_for_sql)
        status = fc_wrap(err, fit_to_sql(whole, out, err), "%s", fc_source_name(source));
    else if (status == FC_OK)
        *out = fc_type_copy(whole);
    fc_type_free(whole);
    return status == FC_OK ? fc_column_check_type(*out, err) : status;
}

typedef struct survey {
    fc_client_sink sink;
    fc_averaged_choice *choice;
} survey;

static fc_status note_client(void *context, fc_error *err) {
    (void)err;
    const survey *self = context;
    fc_averaged_choice_note(self->choice);
    fc_column_truncate(self->sink.ids, 0);
    fc_column_truncate(self->sink.data, 0);
    return FC_OK;
}

fc_status fc_sample_read(const fc_client_source *source, bool is_for_sql, fc_type **data_type,
                         fc_averaged *averaged, fc_error *err) {
    *data_type = NULL;
    *averaged = (fc_averaged){0};
    fc_parts parts = {0};
    fc_status status = fc_parts_list(source, &parts, err);
    const bool can_read_again = status == FC_OK && fc_parts_can_be_read_again(&parts);
    if (status == FC_OK) status = guess_data(&parts, is_for_sql, data_type, err);
    fc_parts_free(&parts);
    if (status != FC_OK) return status;
    survey self = {{fc_column_new_texts(), fc_column_new(*data_type), note_client, &self}, NULL};
    self.choice = fc_averaged_choice_new(self.sink.data);
    if (can_read_again) status = fc_clients_read(source, &self.sink, err);
    *averaged = fc_averaged_choice_take(self.choice);
    fc_column_free(self.sink.ids);
    fc_column_free(self.sink.data);
    return status;
}
