/* Importing the rows of a table, in any format that has rows. */
#include "db/import_table.h"

#include "base/text.h"
#include "db/import_fields.h"
#include "formats/guessed_table.h"
#include "formats/rows.h"
#include "types/dtype.h"

#include <strings.h>

typedef struct row_import {
    const fc_import *import;
    fc_import_table *table;
    const fc_sql_form *form;
    const char *name;
    fc_parts parts;
    fc_guessed_table guessed;
    bool is_guessed;
    fc_dtype key_dtype;

    fc_fields fields;  /* What is read from each row: the cells, and perhaps then its key. */
    size_t key_field;  /* With a column of integer keys. */
    fc_column *spread; /* If the cells are the elements of one tensor: where they are joined. */
    bool has_met_rows;
} row_import;

static fc_status guess(row_import *self, fc_error *err) {
    if (self->is_guessed) return FC_OK;
    self->is_guessed = true;
    const fc_status status = fc_parts_copy_pipes(&self->parts, err);
    return status == FC_OK ? fc_guessed_table_read(&self->parts, &self->guessed, err) : status;
}

/* FC_ERR_INPUT says why a table cannot have the column. */
static fc_status check_column(const fc_guessed_column *column, fc_error *err) {
    if (column->type) return fc_import_check_cell(column->type, err);
    return fc_fail(err, FC_ERR_INPUT, "%s", column->remark ? column->remark : "no type holds it");
}

static fc_status guess_type(row_import *self, fc_type **type, fc_error *err) {
    fc_status status = guess(self, err);
    if (status != FC_OK) return status;
    if (!self->guessed.has_rows)
        return fc_fail(err, FC_ERR_INPUT, "%s has no row to guess a type from; pass --type",
                       self->name);
    fc_fields fields = {0};
    for (size_t i = 0; i < self->guessed.count; i++) {
        const fc_guessed_column *column = &self->guessed.columns[i];
        if (check_column(column, err) == FC_OK) {
            if (column->remark) fc_source_remark(&self->import->source, "%s", column->remark);
            fc_fields_add(&fields, column->name, column->type);
        } else if (self->guessed.count == 1) {
            return fc_wrap(err, FC_ERR_INPUT, "column %s",
                           fc_quote(fc_bytes_of(column->name)).text);
        } else {
            fc_source_remark(&self->import->source, "column %s is left out: %s",
                             fc_quote(fc_bytes_of(column->name)).text, err->message);
        }
    }
    status = fields.count <= FC_SQL_MAX_COLUMNS
                 ? fc_fields_value_type(&fields, type, err)
                 : fc_fail(err, FC_ERR_INPUT,
                           "%zu fields are more than the %d columns of a table; choose some with "
                           "--type",
                           fields.count, FC_SQL_MAX_COLUMNS);
    fc_fields_free(&fields);
    return fc_wrap(err, status, "%s", self->name);
}

static bool is_scalar_of(const fc_type *type, fc_dtype_class class) {
    return type && fc_type_kind_of(type) == FC_TYPE_TENSOR && fc_type_rank(type) == 0 &&
           fc_dtype_class_of(fc_type_dtype(type)) == class;
}

static bool is_integer(const fc_type *type) {
    return is_scalar_of(type, FC_CLASS_SIGNED) || is_scalar_of(type, FC_CLASS_UNSIGNED);
}

/* The index of the value's own field for the key column, or else the number of fields. */
static size_t find_key_field(const fc_type *type, const char *key_column) {
    size_t i = 0;
    while (i < fc_type_child_count(type) &&
           !(fc_type_field_name(type, i) && strcmp(fc_type_field_name(type, i), key_column) == 0))
        i++;
    return i;
}

static fc_status ignore_rows(void *context, const fc_row_batch *batch, fc_error *err) {
    (void)context, (void)batch, (void)err;
    return FC_OK;
}

/* The type has a `?`, or the reader would advise one for a row without a key. */
static fc_status add_integer_key(const char *key_column, fc_fields *fields, fc_error *err) {
    char *name = fc_strdup(key_column);
    for (char *at = name; (at = strpbrk(at, "<>=,"));)
        *at = '_'; /* Which matches what a field's name cannot hold. */
    fc_type *key;
    const fc_status status = fc_type_parse("int64?", &key, err);
    if (status == FC_OK) fc_fields_add(fields, name, key);
    fc_type_free(key);
    free(name);
    return status;
}

/* pandas writes integers as floats once they have had a gap. Other floats are texts. */
static fc_status settle_float_keys(row_import *self, fc_error *err) {
    fc_fields alone = {0};
    fc_type *row = NULL;
    fc_status status = add_integer_key(self->import->key_column, &alone, err);
    if (status == FC_OK) status = fc_fields_struct(&alone, &row, err);
    if (status == FC_OK) status = fc_rows_read(&self->parts, row, ignore_rows, NULL, err);
    fc_type_free(row);
    fc_fields_free(&alone);
    if (status == FC_OK)
        fc_source_remark(&self->import->source,
                         "%s: the keys are written as floats, and are read as integers; "
                         "--key-type str keeps them as texts",
                         self->name);
    if (status != FC_ERR_INPUT) return status;
    self->key_dtype = FC_STR;
    return FC_OK;
}

static fc_status settle_key_dtype(row_import *self, const fc_type *type, fc_error *err) {
    const fc_import *import = self->import;
    self->key_dtype = import->keys == FC_IMPORT_TEXT_KEYS ? FC_STR : FC_INT64;
    if (!import->key_column || import->keys != FC_IMPORT_GUESSED_KEYS) return FC_OK;
    const size_t own = find_key_field(type, import->key_column);
    if (own < fc_type_child_count(type)) {
        if (!is_integer(fc_type_child(type, own))) self->key_dtype = FC_STR;
        return FC_OK;
    }
    const fc_status status = guess(self, err);
    if (status != FC_OK || !self->guessed.has_rows) return status;
    const fc_type *found = self->guessed.id_type;
    if (is_scalar_of(found, FC_CLASS_FLOAT)) return settle_float_keys(self, err);
    if (!is_integer(found) || fc_type_dtype(found) == FC_UINT64) self->key_dtype = FC_STR;
    return FC_OK;
}

static void join_cells(fc_column *tensor, const fc_column *cells, size_t row) {
    fc_column_truncate(tensor, 0);
    uint8_t *elements = fc_column_add_elements(tensor, tensor->row_elements);
    for (size_t i = 0; i < tensor->row_elements; i++)
        memcpy(elements + i * tensor->element_size, fc_column_elements(&cells[i], row),
               tensor->element_size);
    fc_column_end_row(tensor);
}

static fc_status add_batch(void *context, const fc_row_batch *batch, fc_error *err) {
    row_import *self = context;
    self->has_met_rows = true;
    const fc_column *rows = batch->rows;
    const fc_column *cells = rows->child_count ? rows->children : rows;
    const fc_column *keys =
        !batch->ids || self->key_dtype == FC_STR ? batch->ids : &cells[self->key_field];
    for (size_t row = 0; row < rows->rows; row++) {
        if (self->spread) join_cells(self->spread, cells, row);
        const fc_status status =
            fc_import_table_add(self->table, keys, row, self->spread ? self->spread : cells,
                                self->spread ? 0 : row, err);
        if (status == FC_ERR_INPUT) fc_error_prefix(err, "%s", fc_row_batch_place(batch, row).text);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

static bool has_integer_key_column(const row_import *self) {
    return self->import->key_column && self->key_dtype != FC_STR;
}

/* Integer keys are read as a field, so they may be spelled as any integer may. */
static fc_status add_key_field(row_import *self, fc_error *err) {
    const char *key_column = self->import->key_column;
    for (self->key_field = 0; self->key_field < self->fields.count; self->key_field++) {
        if (strcmp(FC_ITEMS(char *, &self->fields.names)[self->key_field], key_column) != 0)
            continue;
        const fc_type *type = FC_ITEMS(fc_type *, &self->fields.types)[self->key_field];
        if (is_integer(type)) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT, "the key column must be an integer, not %s",
                       fc_type_compact(type));
    }
    return add_integer_key(key_column, &self->fields, err);
}

static fc_status read_fields(row_import *self, fc_error *err) {
    fc_type *type = NULL;
    fc_status status = has_integer_key_column(self) ? add_key_field(self, err) : FC_OK;
    if (status == FC_OK) status = fc_fields_struct(&self->fields, &type, err);
    if (status == FC_OK) status = fc_rows_read(&self->parts, type, add_batch, self, err);
    fc_type_free(type);
    fc_fields_free(&self->fields);
    return status;
}

/* Each cell comes from the column of its name. */
static fc_status read_named(row_import *self, fc_error *err) {
    const fc_sql_form *form = self->form;
    if (!has_integer_key_column(self))
        return fc_rows_read(&self->parts, form->row_type, add_batch, self, err);
    for (size_t i = 0; i < form->column_count; i++) {
        char *name = fc_sql_column_name(form, i);
        fc_fields_add(&self->fields, name, fc_sql_column_type(form, i));
        free(name);
    }
    return read_fields(self, err);
}

static bool is_csv(const row_import *self) {
    const fc_client_source file = fc_parts_file(&self->parts, 0);
    const fc_file_format *format;
    fc_error unused;
    return fc_file_format_find(&file, FC_READS_ROWS, &format, &unused) == FC_OK &&
           format->takes_csv;
}

static bool is_header_guessed(const row_import *self) {
    const fc_texts options = self->import->source.csv;
    for (size_t i = 0; i < options.count; i++) {
        if (strstr(options.items[i], "columns=") || strstr(options.items[i], "header="))
            return false;
    }
    return is_csv(self);
}

/* Without a column `value`, a scalar or tensor is the only column, or has one for each element. */
static fc_status read_unnamed(row_import *self, fc_error *err) {
    const fc_type *type = self->form->row_type;
    const fc_guessed_table *guessed = &self->guessed;
    const size_t count = guessed->count;
    if (count == 1) {
        /* Nothing tells a header from the first of some texts, and the type hides the name. */
        if (fc_type_dtype(type) == FC_STR && !self->import->key_column && is_header_guessed(self))
            fc_source_remark(&self->import->source,
                             "%s: %s is the header, and row 0 is the one below it", self->name,
                             fc_quote(fc_bytes_of(guessed->columns[0].name)).text);
        fc_fields_add(&self->fields, guessed->columns[0].name, type);
        return read_fields(self, err);
    }
    self->spread = fc_column_new(type);
    if (self->spread->ragged || self->spread->row_elements != count)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: %s needs a column \"value\" or one for each element, but there are %zu "
                       "other columns",
                       self->name, fc_type_compact(type), count);
    for (size_t i = 0; i < count; i++)
        fc_fields_add_scalar(&self->fields, guessed->columns[i].name, self->spread->dtype);
    return read_fields(self, err);
}

static bool has_value_column(const fc_guessed_table *guessed) {
    for (size_t i = 0; i < guessed->count; i++) {
        if (strcasecmp(guessed->columns[i].name, "value") == 0) return true;
    }
    return false;
}

/* Learning the columns' names takes a pass over the file, so `value` is tried first. Only a pipe
 * of CSV, where other names are usual, is copied for that. */
static fc_status read_lone_value(row_import *self, fc_error *err) {
    /* A column that may be missing can be absent for many rows without a fault. */
    if (fc_type_is_optional(self->form->row_type) && fc_parts_can_be_read_again(&self->parts)) {
        const fc_status status = guess(self, err);
        if (status != FC_OK) return status;
    }
    if (self->is_guessed && !self->guessed.has_rows) return FC_OK;
    if (self->is_guessed)
        return has_value_column(&self->guessed) ? read_named(self, err) : read_unnamed(self, err);
    fc_status status = is_csv(self) ? fc_parts_copy_pipes(&self->parts, err) : FC_OK;
    if (status != FC_OK) return status;
    status = read_named(self, err);
    if (status != FC_ERR_INPUT || self->has_met_rows || !fc_parts_can_be_read_again(&self->parts))
        return status;
    const fc_error fault = *err;
    status = guess(self, err);
    if (status != FC_OK || !self->guessed.has_rows) return status;
    if (!has_value_column(&self->guessed)) return read_unnamed(self, err);
    *err = fault;
    return FC_ERR_INPUT;
}

fc_status fc_import_rows(const fc_import *import, fc_import_table *table, fc_error *err) {
    fc_client_source source = import->source;
    source.client_column = import->key_column;
    row_import self = {.import = import, .table = table, .name = fc_source_name(&source)};
    fc_type *type = fc_type_copy(import->type);

    fc_status status = fc_parts_list(&source, &self.parts, err);
    if (status == FC_OK && !type) status = guess_type(&self, &type, err);
    if (status == FC_OK) status = settle_key_dtype(&self, type, err);
    if (status == FC_OK)
        status = fc_import_table_create(table, type, self.key_dtype, &self.form, err);
    if (status == FC_OK)
        status = self.form->has_fields ? read_named(&self, err) : read_lone_value(&self, err);
    fc_column_free(self.spread);
    fc_guessed_table_free(&self.guessed);
    fc_parts_free(&self.parts);
    fc_type_free(type);
    return status;
}
