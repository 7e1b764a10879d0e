/* Importing a CSV file. */
#include "db/import_table.h"

#include "db/import_fields.h"
#include "formats/csv/table.h"
#include "formats/input.h"

#include <strings.h>

#define NO_COLUMN SIZE_MAX

typedef struct csv_import {
    fc_csv_table *csv;
    const char *name;
    size_t key_index;
    fc_fields fields;  /* What is read from each row: the cells, and then any key. */
    fc_buffer indexes; /* size_t: the file's column for each of them. */
    fc_column *spread; /* If the cells are the elements of one tensor: where they are joined. */
} csv_import;

/* An unnamed column is most likely a spreadsheet's margin or a data frame's index. */
static bool holds_values(const csv_import *source, size_t index) {
    return index != source->key_index && *fc_csv_table_name(source->csv, index);
}

static void remark_on_doubt(const fc_import *import, const char *column,
                            const fc_csv_guess *guess) {
    if (!import->remark || guess->doubt == FC_CSV_NO_DOUBT) return;
    char *text =
        fc_format("%s: line %zu: column %s is kept as text, because %s would not hold %s "
                  "as it is; --type overrides this",
                  fc_input_name(import->path), guess->line, fc_quote(fc_bytes_of(column)).text,
                  fc_dtype_name(guess->likely_dtype), guess->cell.text);
    import->remark(text);
    free(text);
}

/* Chooses the cells too. An unnamed column that is more than row numbers becomes `_0`, or so. */
static fc_status guess_type(const fc_import *import, csv_import *source, fc_type **type,
                            fc_error *err) {
    const size_t width = fc_csv_table_width(source->csv);
    size_t named = 0;
    for (size_t i = 0; i < width; i++)
        named += holds_values(source, i);
    if (named > FC_SQL_MAX_COLUMNS)
        return fc_fail(
            err, FC_ERR_INPUT,
            "%s: %zu fields are more than the %d columns of a table; choose some with --type",
            source->name, named, FC_SQL_MAX_COLUMNS);
    fc_csv_guess *guesses = fc_alloc(width, sizeof *guesses);
    fc_fields fields = {0};
    fc_status status = fc_csv_table_guess(source->csv, guesses, err);
    for (size_t i = 0; status == FC_OK && i < width; i++) {
        if (i == source->key_index || (!holds_values(source, i) && guesses[i].is_row_numbers))
            continue;
        char *name = holds_values(source, i) ? fc_strdup(fc_csv_table_name(source->csv, i))
                                             : fc_format("_%zu", i);
        remark_on_doubt(import, name, &guesses[i]);
        fc_fields_add_scalar(&fields, name, guesses[i].dtype);
        fc_fields_add_scalar(&source->fields, NULL, guesses[i].dtype);
        *FC_PUSH(size_t, &source->indexes) = i;
        free(name);
    }
    if (status == FC_OK)
        status = fc_wrap(err, fc_fields_value_type(&fields, type, err), "%s", source->name);
    fc_fields_free(&fields);
    free(guesses);
    return status;
}

/* Nothing tells a header from the first of some texts, and the type does not show the name. */
static void remark_on_header(const fc_import *import, const csv_import *source) {
    const char *name = fc_csv_table_name(source->csv, FC_ITEMS(size_t, &source->indexes)[0]);
    if (!import->remark || import->key_column || strcasecmp(name, "value") == 0) return;
    char *text = fc_format("%s: %s is the header, and row 0 is the one below it", source->name,
                           fc_quote(fc_bytes_of(name)).text);
    import->remark(text);
    free(text);
}

static fc_status choose_named(csv_import *source, const fc_sql_form *form, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; i < form->column_count && status == FC_OK; i++) {
        char *name = fc_sql_column_name(form, i);
        fc_fields_add(&source->fields, NULL, fc_sql_column_type(form, i));
        status = fc_csv_table_find(source->csv, name, FC_PUSH(size_t, &source->indexes), err);
        free(name);
    }
    return status;
}

/* Without a column `value`, a scalar or tensor is the only column, or has one for each element. */
static fc_status choose_cells(csv_import *source, const fc_sql_form *form, fc_error *err) {
    size_t count = 0, index;
    if (form->has_fields || fc_csv_table_find(source->csv, "value", &index, err) == FC_OK)
        return choose_named(source, form, err);
    for (size_t i = 0; i < fc_csv_table_width(source->csv); i++) {
        if (!holds_values(source, i)) continue;
        *FC_PUSH(size_t, &source->indexes) = i;
        count++;
    }
    if (count == 1) {
        fc_fields_add(&source->fields, NULL, form->row_type);
        return FC_OK;
    }
    source->spread = fc_column_new(form->row_type);
    if (source->spread->ragged || source->spread->row_elements != count)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: %s needs a column \"value\" or one for each element, but there are %zu "
                       "other columns",
                       source->name, fc_type_compact(form->row_type), count);
    for (size_t i = 0; i < count; i++)
        fc_fields_add_scalar(&source->fields, NULL, source->spread->dtype);
    return FC_OK;
}

static const fc_column *join_cells(fc_column *tensor, const fc_column *cells) {
    const size_t size = fc_dtype_size(tensor->dtype);
    fc_column_truncate(tensor, 0);
    uint8_t *elements = fc_column_add_elements(tensor, tensor->row_elements);
    for (size_t i = 0; i < tensor->row_elements; i++)
        memcpy(elements + i * size, cells[i].data.data, size);
    fc_column_end_row(tensor);
    return tensor;
}

static fc_status add_rows(csv_import *source, fc_column *row, fc_import_table *table,
                          fc_error *err) {
    const fc_column *keys =
        source->key_index == NO_COLUMN ? NULL : &row->children[row->child_count - 1];
    fc_csv_table_bind_at(source->csv, row, FC_ITEMS(const size_t, &source->indexes));
    for (bool found;; fc_column_truncate(row, 0)) {
        fc_status status = fc_csv_table_read(source->csv, &found, err);
        if (status != FC_OK || !found) return status;
        const fc_column *cells =
            source->spread ? join_cells(source->spread, row->children) : row->children;
        status = fc_import_table_add(table, keys, cells, 0, err);
        if (status == FC_ERR_INPUT)
            fc_error_prefix(err, "%s: line %zu", source->name, fc_csv_table_line(source->csv));
        if (status != FC_OK) return status;
    }
}

fc_status fc_import_csv(const fc_import *import, fc_import_table *table, fc_error *err) {
    csv_import source = {.name = fc_input_name(import->path), .key_index = NO_COLUMN};
    fc_type *type = fc_type_copy(import->type), *row_type = NULL;
    fc_column *row = NULL;
    const fc_sql_form *form;

    const fc_type *named = type && fc_type_kind_of(type) == FC_TYPE_STRUCT ? type : NULL;
    fc_status status =
        fc_csv_table_open(import->path, named, import->key_column, import->pulse, &source.csv, err);
    if (status == FC_OK && import->key_column)
        status = fc_csv_table_find(source.csv, import->key_column, &source.key_index, err);
    if (status == FC_OK && !type) status = guess_type(import, &source, &type, err);
    if (status == FC_OK) status = fc_import_table_create(table, type, &form, err);
    if (status == FC_OK && import->type) status = choose_cells(&source, form, err);
    if (status != FC_OK) goto done;
    if (!form->has_fields && fc_type_dtype(type) == FC_STR) remark_on_header(import, &source);
    if (import->key_column) {
        fc_fields_add_scalar(&source.fields, NULL, FC_INT64);
        *FC_PUSH(size_t, &source.indexes) = source.key_index;
    }
    status = fc_fields_struct(&source.fields, &row_type, err);
    if (status != FC_OK) goto done;
    row = fc_column_new(row_type);
    status = add_rows(&source, row, table, err);
done:
    fc_csv_table_close(source.csv);
    fc_column_free(row);
    fc_column_free(source.spread);
    fc_fields_free(&source.fields);
    fc_buffer_free(&source.indexes);
    fc_type_free(row_type);
    fc_type_free(type);
    return status;
}
