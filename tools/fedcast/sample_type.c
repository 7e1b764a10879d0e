#include "sample_type.h"

#include "base/text.h"
#include "cli.h"
#include "files/csv_table.h"

#include <strings.h>

enum { MOST_COLUMNS = 2000 }; /* As many as a table of the SQL engine has. */

typedef struct fields {
    const char *names[MOST_COLUMNS];
    fc_type *types[MOST_COLUMNS];
    size_t count;
} fields;

/* Jobs find a column by its name, so a field cannot be given a more convenient one. */
static fc_status add_field(fc_csv_table *table, size_t column, fields *row, fc_error *err) {
    const char *name = fc_csv_table_name(table, column);
    for (size_t other = 0; *name && other < fc_csv_table_width(table); other++) {
        if (other != column && strcasecmp(name, fc_csv_table_name(table, other)) == 0)
            return fc_fail(err, FC_ERR_INPUT, "column %zu is also called %s", other + 1,
                           fc_quote(fc_bytes_of(name)).text);
    }
    fc_type *cell = NULL, *named = NULL;
    fc_status status = fc_type_new_tensor(fc_csv_table_guess(table, column), NULL, 0, &cell, err);
    if (status == FC_OK)
        status = fc_type_new_struct(&name, (const fc_type *const *)&cell, 1, &named, err);
    if (status == FC_OK) {
        row->names[row->count] = name;
        row->types[row->count++] = fc_type_copy(cell);
    }
    fc_type_free(named);
    fc_type_free(cell);
    return status;
}

static fc_status guess_row(fc_csv_table *table, size_t client_column, fc_type **out,
                           fc_error *err) {
    const size_t width = fc_csv_table_width(table);
    if (width > MOST_COLUMNS + 1)
        return fc_fail(err, FC_ERR_INPUT, "it has %zu columns of data, and the limit is %d",
                       width - 1, MOST_COLUMNS);
    fields row = {0};
    for (size_t column = 0; column < width; column++) {
        fc_error fault;
        if (column != client_column && add_field(table, column, &row, &fault) != FC_OK)
            fc_cli_print_line(stderr, "fedcast: column %zu is left out until it is renamed: %s",
                              column + 1, fault.message);
    }
    const fc_status status =
        row.count
            ? fc_type_new_struct(row.names, (const fc_type *const *)row.types, row.count, out, err)
            : fc_fail(err, FC_ERR_INPUT, "it has no column of data beside the client's");
    for (size_t i = 0; i < row.count; i++)
        fc_type_free(row.types[i]);
    return status;
}

fc_status fc_sample_type_guess(const char *path, const char *client_column, fc_type **out,
                               fc_error *err) {
    fc_csv_table *table = NULL;
    size_t client_index = 0;
    *out = NULL;
    fc_status status = fc_csv_table_open(path, NULL, client_column, (fc_pulse){0}, &table, err);
    if (status == FC_OK) status = fc_csv_table_find(table, client_column, &client_index, err);
    if (status == FC_OK)
        status = fc_wrap(err, guess_row(table, client_index, out, err), "%s", path);
    fc_csv_table_close(table);
    return status;
}
