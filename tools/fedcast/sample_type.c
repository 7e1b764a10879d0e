#include "sample_type.h"

#include "base/text.h"
#include "cli.h"
#include "formats/csv/table.h"
#include "starter.h"

#include <strings.h>

enum { MOST_COLUMNS = 2000 }; /* As many as a table of the SQL engine has. */

typedef struct fields {
    const char *names[MOST_COLUMNS];
    fc_type *types[MOST_COLUMNS];
    const fc_csv_guess *guesses[MOST_COLUMNS];
    size_t count;
} fields;

/* Jobs find a column by its name, so a field cannot be given a more convenient one. */
static fc_status add_field(fc_csv_table *table, size_t column, const fc_csv_guess *guess,
                           fields *row, fc_error *err) {
    const char *name = fc_csv_table_name(table, column);
    for (size_t other = 0; *name && other < fc_csv_table_width(table); other++) {
        if (other != column && strcasecmp(name, fc_csv_table_name(table, other)) == 0)
            return fc_fail(err, FC_ERR_INPUT, "column %zu is also called %s", other + 1,
                           fc_quote(fc_bytes_of(name)).text);
    }
    fc_type *cell = NULL, *named = NULL;
    fc_status status = fc_type_new_tensor(guess->likely_dtype, NULL, 0, &cell, err);
    if (status == FC_OK)
        status = fc_type_new_struct(&name, (const fc_type *const *)&cell, 1, &named, err);
    if (status == FC_OK) {
        row->names[row->count] = name;
        row->guesses[row->count] = guess;
        row->types[row->count++] = fc_type_copy(cell);
    }
    fc_type_free(named);
    fc_type_free(cell);
    return status;
}

static fc_status make_struct(const fields *row, fc_type **out, fc_error *err) {
    return fc_type_new_struct(row->names, (const fc_type *const *)row->types, row->count, out, err);
}

static fc_status name_gap(const fields *row, size_t index, fc_error *err) {
    const fc_csv_guess *guess = row->guesses[index];
    return fc_fail(err, FC_ERR_INPUT,
                   "line %zu: column %s: %s is not %s like the other cells; fill it in, or remove "
                   "its row",
                   guess->line, fc_quote(fc_bytes_of(row->names[index])).text, guess->cell.text,
                   fc_dtype_name(guess->likely_dtype));
}

/* Such a column cannot be text instead, since SQL would take its NA for 0. */
static fc_status leave_out_gaps(fields *row, fc_error *err) {
    fc_type *whole = NULL;
    const fc_status status = make_struct(row, &whole, err);
    if (status != FC_OK) return status;
    const size_t averaged = fc_starter_averaged_column(whole);
    fc_type_free(whole);
    if (row->guesses[averaged]->doubt == FC_CSV_GAP) return name_gap(row, averaged, err);

    size_t kept = 0;
    for (size_t i = 0; i < row->count; i++) {
        if (row->guesses[i]->doubt == FC_CSV_GAP) {
            fc_error fault;
            name_gap(row, i, &fault);
            fc_cli_print_line(stderr, "fedcast: a column is left out: %s", fault.message);
            fc_type_free(row->types[i]);
            continue;
        }
        row->names[kept] = row->names[i];
        row->guesses[kept] = row->guesses[i];
        row->types[kept++] = row->types[i];
    }
    row->count = kept;
    return FC_OK;
}

static fc_status guess_row(fc_csv_table *table, const fc_csv_guess *guesses, size_t client_column,
                           fc_type **out, fc_error *err) {
    const size_t width = fc_csv_table_width(table);
    if (width > MOST_COLUMNS + 1)
        return fc_fail(err, FC_ERR_INPUT, "it has %zu columns of data, and the limit is %d",
                       width - 1, MOST_COLUMNS);
    fields row = {0};
    for (size_t column = 0; column < width; column++) {
        fc_error fault;
        if (column != client_column &&
            add_field(table, column, &guesses[column], &row, &fault) != FC_OK)
            fc_cli_print_line(stderr, "fedcast: column %zu is left out until it is renamed: %s",
                              column + 1, fault.message);
    }
    if (row.count == 0)
        return fc_fail(err, FC_ERR_INPUT, "it has no column of data beside the client's");
    fc_status status = leave_out_gaps(&row, err);
    if (status == FC_OK) status = make_struct(&row, out, err);
    for (size_t i = 0; i < row.count; i++)
        fc_type_free(row.types[i]);
    return status;
}

fc_status fc_sample_type_guess(const char *path, const char *client_column, fc_type **out,
                               fc_error *err) {
    fc_csv_table *table = NULL;
    fc_csv_guess *guesses = NULL;
    size_t client_index = 0;
    *out = NULL;
    fc_status status = fc_csv_table_open(path, NULL, client_column, (fc_pulse){0}, &table, err);
    if (status != FC_OK) goto done;
    status = fc_csv_table_find(table, client_column, &client_index, err);
    if (status != FC_OK) goto done;
    guesses = fc_alloc(fc_csv_table_width(table), sizeof *guesses);
    status = fc_csv_table_guess(table, guesses, err);
    if (status != FC_OK) goto done;
    status = fc_wrap(err, guess_row(table, guesses, client_index, out, err), "%s", path);
done:
    free(guesses);
    fc_csv_table_close(table);
    return status;
}
