#include "engine/sql/table.h"

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/sql/text_tensor.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>

enum { SCANS_OF_MAPPED_ROWS = 8 };

typedef union cell {
    int64_t integer;
    double real;
    fc_bytes bytes;
} cell;

static int storage_of(const fc_sql_form *form, size_t column) {
    if (fc_sql_column_is_blob(form, column)) return SQLITE_BLOB;
    switch (fc_dtype_class_of(fc_type_dtype(fc_sql_column_type(form, column)))) {
    case FC_CLASS_TEXT: return SQLITE_TEXT;
    case FC_CLASS_FLOAT: return SQLITE_FLOAT;
    default: return SQLITE_INTEGER;
    }
}

fc_status fc_sql_table_new(const char *name, const fc_type *type, const fc_sql_progress *progress,
                           fc_sql_table **out, fc_error *err) {
    *out = NULL;
    fc_sql_form form;
    const fc_status status = fc_sql_table_form(type, &form, err);
    if (status != FC_OK) return status;

    fc_sql_table *table = fc_alloc(1, sizeof *table);
    table->name = fc_strdup(name);
    table->form = form;
    table->progress = progress;
    table->pages.left = SIZE_MAX;
    table->columns = fc_alloc(form.column_count, sizeof *table->columns);
    for (size_t i = 0; i < form.column_count; i++) {
        const fc_type *cell_type = fc_sql_column_type(&form, i);
        table->columns[i] = (fc_sql_table_column){
            .name = fc_sql_column_name(&form, i),
            .storage = storage_of(&form, i),
            .element_size = fc_dtype_size(fc_type_dtype(cell_type)),
            .optional = fc_type_is_optional(cell_type),
            .is_json = fc_sql_column_is_json(&form, i),
        };
    }
    *out = table;
    return FC_OK;
}

void fc_sql_table_free(fc_sql_table *table) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_sql_key, &table->keys); i++)
        fc_sql_index_free(&FC_ITEMS(fc_sql_key, &table->keys)[i].index);
    fc_buffer_free(&table->keys);
    for (size_t i = 0; i < table->form.column_count; i++) {
        free(table->columns[i].name);
        fc_buffer_free(&table->columns[i].json);
    }
    free(table->columns);
    free(table->name);
    free(table);
}

void fc_sql_table_bind_column(fc_sql_table *table, size_t column, const fc_column *source,
                              const fc_argument *argument) {
    table->columns[column].source = source;
    table->columns[column].argument = argument;
}

static void bind_columns(fc_sql_table *table, const fc_column *source, const fc_argument *argument,
                         size_t *next) {
    if (source->kind == FC_TYPE_TENSOR)
        fc_sql_table_bind_column(table, (*next)++, source, argument);
    for (size_t i = 0; i < source->child_count; i++)
        bind_columns(table, &source->children[i], argument, next);
}

void fc_sql_table_bind(fc_sql_table *table, const fc_column *source, const fc_argument *argument) {
    table->source = source;
    table->shared = argument->shared;
    const fc_column *rows = source->kind == FC_TYPE_SEQUENCE ? source->children : source;
    table->pages = fc_page_dropper_of(rows);
    table->scans_left = fc_column_is_mapped(rows) ? SCANS_OF_MAPPED_ROWS : 0;
    size_t next = 0;
    bind_columns(table, source, argument, &next);
}

/* The row of the column's source that a place lies in. */
static size_t source_row(const fc_sql_table *table, const fc_sql_table_column *column,
                         size_t place) {
    return table->form.rows == FC_SQL_SEQUENCE_ROWS
               ? place
               : fc_sql_table_current_row(table, column->argument);
}

static inline bool is_null(const fc_sql_table *table, const fc_sql_table_column *column,
                           size_t place) {
    return column->optional &&
           fc_column_is_missing(column->source, source_row(table, column, place));
}

/* For a cell that SQLite cannot hold: a NaN is NULL where the type allows that. */
static bool becomes_null(const fc_sql_table_column *column) {
    return column->optional && column->storage == SQLITE_FLOAT;
}

/* As load_cell, for a tensor of texts. */
static bool load_json(const fc_sql_table *table, fc_sql_table_column *column, size_t place,
                      cell *out) {
    column->json.size = 0;
    const bool is_whole =
        fc_sql_text_tensor_write(column->source, source_row(table, column, place), &column->json);
    out->bytes = fc_buffer_bytes(&column->json);
    return is_whole;
}

/* False if SQLite would change the value: it makes NaN NULL, and has no unsigned integers. */
static inline bool load_cell(const fc_sql_table *table, const fc_sql_table_column *column,
                             size_t place, cell *out) {
    const fc_column *source = column->source;
    if (table->form.rows == FC_SQL_ONE_ROW)
        place = fc_sql_table_current_row(table, column->argument);
    if (column->storage == SQLITE_TEXT || column->storage == SQLITE_BLOB) {
        /* SQLite takes a null pointer for NULL, even with a size of 0. */
        out->bytes = (fc_bytes){(const uint8_t *)"", 0};
        if (!source->data.data) return true;
        if (column->storage == SQLITE_TEXT) {
            out->bytes = fc_column_text(source, place);
        } else {
            const fc_span span = fc_column_span(source, place);
            out->bytes = (fc_bytes){source->data.data + span.first * column->element_size,
                                    span.count * column->element_size};
        }
        return true;
    }

    const void *element = source->data.data + place * column->element_size;
    switch (source->dtype) {
    case FC_INT32: out->integer = *(const int32_t *)element; return true;
    case FC_INT64: out->integer = *(const int64_t *)element; return true;
    case FC_UINT8:
    case FC_UINT16:
    case FC_UINT32:
    case FC_UINT64:
        out->integer = (int64_t)fc_scalar_to_uint64(source->dtype, element);
        return out->integer >= 0;
    case FC_FLOAT64: out->real = *(const double *)element; return !isnan(out->real);
    case FC_FLOAT32: out->real = *(const float *)element; return !isnan(out->real);
    case FC_FLOAT16:
    case FC_BFLOAT16:
        out->real = fc_scalar_to_double(source->dtype, element);
        return !isnan(out->real);
    default: out->integer = fc_scalar_to_int64(source->dtype, element); return true;
    }
}

static fc_status fail_unholdable(const fc_sql_table *table, const fc_sql_table_column *column,
                                 size_t place, cell value, fc_error *err) {
    if (column->storage == SQLITE_FLOAT)
        fc_error_set(err, "NaN; declare its type with ? to read that as NULL");
    else if (column->is_json)
        fc_error_set(err, "with a NUL inside a tensor");
    else
        fc_error_set(err, "%" PRIu64, (uint64_t)value.integer);
    return fc_fail(
        err, FC_ERR_COMPUTE, "table %s, row %zu, column %s: SQLite cannot hold the %s %s",
        fc_quote(fc_bytes_of(table->name)).text, place - fc_sql_table_rows(table).first + 1,
        fc_quote(fc_bytes_of(column->name)).text, fc_dtype_name(column->source->dtype),
        err->message);
}

void fc_sql_table_give_cell(const fc_sql_table *table, int column, size_t place,
                            sqlite3_context *context) {
    fc_sql_table_column *source = &table->columns[column];
    if (is_null(table, source, place)) {
        sqlite3_result_null(context);
        return;
    }
    cell value = {0};
    if (source->is_json ? !load_json(table, source, place, &value)
                        : !load_cell(table, source, place, &value)) {
        if (becomes_null(source)) {
            sqlite3_result_null(context);
            return;
        }
        fc_error err;
        fail_unholdable(table, source, place, value, &err);
        sqlite3_result_error(context, err.message, -1);
        return;
    }
    switch (source->storage) {
    case SQLITE_INTEGER: sqlite3_result_int64(context, value.integer); break;
    case SQLITE_FLOAT: sqlite3_result_double(context, value.real); break;
    case SQLITE_TEXT:
        sqlite3_result_text64(context, (const char *)value.bytes.data, value.bytes.size,
                              source->is_json ? SQLITE_TRANSIENT : SQLITE_STATIC, SQLITE_UTF8);
        break;
    default: sqlite3_result_blob64(context, value.bytes.data, value.bytes.size, SQLITE_STATIC);
    }
}

int fc_sql_table_key(fc_sql_table *table, const int *columns, int count, unsigned nulls_match) {
    const size_t size = (size_t)count * sizeof *columns;
    const int known = (int)FC_ITEM_COUNT(fc_sql_key, &table->keys);
    for (int i = 0; i < known; i++) {
        const fc_sql_key *key = &FC_ITEMS(fc_sql_key, &table->keys)[i];
        if (key->column_count == count && key->nulls_match == nulls_match &&
            memcmp(key->columns, columns, size) == 0)
            return i;
    }
    fc_sql_key *key = FC_PUSH(fc_sql_key, &table->keys);
    *key = (fc_sql_key){.column_count = count, .nulls_match = nulls_match};
    memcpy(key->columns, columns, size);
    return known;
}

static uint64_t hash_cell(int storage, cell value) {
    if (storage == SQLITE_INTEGER) return fc_sql_hash_integer(value.integer);
    return storage == SQLITE_FLOAT ? fc_sql_hash_real(value.real) : fc_digest(value.bytes);
}

static fc_status build_index(fc_sql_table *table, const fc_sql_key *key, fc_sql_index *index,
                             fc_error *err) {
    const fc_span rows = fc_sql_table_rows(table);
    if (rows.count >= FC_SQL_NO_ROW)
        return fc_fail(err, FC_ERR_COMPUTE, "table %s has too many rows to be searched",
                       fc_quote(fc_bytes_of(table->name)).text);
    fc_sql_index_reset(index, (uint32_t)rows.count);
    for (size_t row = rows.count; row-- > 0;) {
        uint64_t hash = 0;
        for (int i = 0; i < key->column_count; i++) {
            fc_sql_table_column *column = &table->columns[key->columns[i]];
            if (is_null(table, column, rows.first + row)) {
                hash = fc_random_derive(hash, FC_SQL_NULL_HASH);
                continue;
            }
            cell value = {0};
            const bool is_held = column->is_json
                                     ? load_json(table, column, rows.first + row, &value)
                                     : load_cell(table, column, rows.first + row, &value);
            if (!is_held && !becomes_null(column))
                return fail_unholdable(table, column, rows.first + row, value, err);
            hash = fc_random_derive(hash,
                                    is_held ? hash_cell(column->storage, value) : FC_SQL_NULL_HASH);
        }
        fc_page_dropper_count(&table->pages, 1);
        fc_sql_index_add(index, (uint32_t)row, hash);
    }
    return FC_OK;
}

typedef struct table_key {
    fc_sql_table *table;
    const fc_sql_key *key;
} table_key;

static void free_shared_index(void *index) {
    fc_sql_index_free(index);
    free(index);
}

static fc_status make_shared_index(void *context, void **out, fc_error *err) {
    const table_key *wanted = context;
    *out = fc_alloc(1, sizeof(fc_sql_index));
    const fc_status status = build_index(wanted->table, wanted->key, *out, err);
    if (status != FC_OK) free_shared_index(*out);
    return status;
}

/* The index of a large context is kept with it, so that a process's threads have one between them.
 * Its name is all that build_index goes by. */
static fc_status find_shared_index(fc_sql_table *table, fc_sql_key *key, fc_shared_value *value,
                                   fc_error *err) {
    static const fc_attachment_kind kind = {make_shared_index, free_shared_index};
    uintptr_t name[2 + 2 * FC_SQL_MAX_KEY_COLUMNS] = {(uintptr_t)table->source, table->form.rows};
    for (int i = 0; i < key->column_count; i++) {
        const fc_sql_table_column *column = &table->columns[key->columns[i]];
        name[2 + 2 * i] = (uintptr_t)column->source;
        name[3 + 2 * i] = (uintptr_t)column->storage << 2 | column->optional << 1 | column->is_json;
    }
    void *index;
    const fc_status status =
        fc_shared_value_attach(value, &kind, (fc_bytes){(const uint8_t *)name, sizeof name},
                               &(table_key){table, key}, &index, err);
    if (status != FC_OK) return status;
    key->shared_index = index;
    key->shared_in_batch = table->progress->batch;
    return FC_OK;
}

static bool shares_indexes(const fc_sql_table *table, const fc_argument *argument) {
    fc_value_file file;
    return argument->value && table->form.rows != FC_SQL_ONE_ROW &&
           fc_shared_value_file(argument->value, &file) >= 0;
}

fc_status fc_sql_table_index(fc_sql_table *table, fc_sql_key *key, const fc_sql_index **out,
                             fc_error *err) {
    const fc_argument *argument = table->columns[0].argument;
    if (shares_indexes(table, argument)) {
        const bool is_found = key->shared_in_batch == table->progress->batch;
        const fc_status status =
            is_found ? FC_OK : find_shared_index(table, key, argument->value, err);
        *out = key->shared_index;
        return status;
    }
    const uint64_t digest = argument->shared ? argument->digest : 0;
    const fc_sql_progress now = {table->progress->batch,
                                 argument->shared ? 0 : table->progress->call};
    *out = &key->index;
    if (key->built_at.batch == now.batch && key->built_at.call == now.call) return FC_OK;
    if (digest != 0 && digest == key->built_digest && argument->first == key->built_row)
        return FC_OK;

    key->built_at = (fc_sql_progress){0};
    key->built_digest = 0;
    const fc_status status = build_index(table, key, &key->index, err);
    if (status != FC_OK) return status;
    key->built_at = now;
    key->built_digest = digest;
    key->built_row = argument->first;
    return FC_OK;
}
