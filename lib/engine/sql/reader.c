#include "engine/sql/reader.h"

#include "base/text.h"
#include "engine/sql/meter.h"
#include "formats/json/value.h"
#include "types/brief.h"
#include "values/scalar.h"

#include <inttypes.h>

typedef struct cell {
    char *name; /* As the query spells it. */
    int position;
    const fc_type *type;
    size_t element_size;
    bool is_blob, is_json;
    size_t missing_bytes; /* What a missing value takes. */
    size_t open_dim;      /* A BLOB's unknown dimension, or SIZE_MAX. */
    size_t known_size;    /* The bytes of a BLOB, with any unknown dimension taken as 1. */
} cell;

struct fc_sql_reader {
    fc_sql_form form;
    cell *cells;
    int64_t row_count; /* What the type demands, or FC_UNKNOWN_DIM. */
};

static size_t count_matches(sqlite3_stmt *statement, const char *name,
                            int (*compare)(const char *, const char *), int *position) {
    size_t matches = 0;
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        if (compare(sqlite3_column_name(statement, i), name) != 0) continue;
        *position = i;
        matches++;
    }
    return matches;
}

static fc_status find_column(const fc_sql_form *form, size_t column, sqlite3_stmt *statement,
                             int *position, fc_error *err) {
    *position = 0;
    if (form->column_count == 1 && sqlite3_column_count(statement) == 1) return FC_OK;
    char *name = fc_sql_column_name(form, column);
    size_t matches = count_matches(statement, name, strcmp, position);
    if (matches == 0) matches = count_matches(statement, name, sqlite3_stricmp, position);
    if (matches != 1)
        fc_error_set(err, "the query gives %s column named %s, and %s needs one",
                     matches ? "more than one" : "no", fc_quote(fc_bytes_of(name)).text,
                     fc_type_compact(form->row_type));
    free(name);
    return matches == 1 ? FC_OK : FC_ERR_INPUT;
}

static fc_status measure_blob(cell *blob, fc_error *err) {
    const size_t rank = fc_type_rank(blob->type);
    size_t open_dims = 0;
    blob->open_dim = SIZE_MAX;
    blob->known_size = blob->element_size;
    for (size_t i = 0; rank != FC_UNKNOWN_RANK && i < rank; i++) {
        const int64_t dim = fc_type_dims(blob->type)[i];
        if (dim == FC_UNKNOWN_DIM) {
            blob->open_dim = i;
            open_dims++;
        } else if (__builtin_mul_overflow(blob->known_size, (size_t)dim, &blob->known_size)) {
            blob->known_size = SIZE_MAX;
        }
    }
    if (rank != FC_UNKNOWN_RANK && open_dims <= (blob->known_size > 0)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "column %s: the size of a BLOB does not tell the shape of %s",
                   fc_quote(fc_bytes_of(blob->name)).text, fc_type_compact(blob->type));
}

static fc_status plan_cell(const fc_sql_form *form, size_t column, sqlite3_stmt *statement,
                           cell *out, fc_error *err) {
    const fc_status status = find_column(form, column, statement, &out->position, err);
    if (status != FC_OK) return status;
    out->name = fc_strdup(sqlite3_column_name(statement, out->position));
    out->type = fc_sql_column_type(form, column);
    out->element_size = fc_dtype_size(fc_type_dtype(out->type));
    out->is_blob = fc_sql_column_is_blob(form, column);
    out->is_json = fc_sql_column_is_json(form, column);
    out->missing_bytes = fc_column_least_bytes(out->type, NULL);
    return out->is_blob ? measure_blob(out, err) : FC_OK;
}

fc_status fc_sql_reader_new(const fc_sql_form *form, sqlite3_stmt *statement, fc_sql_reader **out,
                            fc_error *err) {
    fc_sql_reader *reader = fc_alloc(1, sizeof *reader);
    reader->form = *form;
    reader->cells = fc_alloc(form->column_count, sizeof *reader->cells);
    reader->row_count = form->rows == FC_SQL_ONE_ROW       ? 1
                        : form->rows == FC_SQL_TENSOR_ROWS ? fc_type_dims(form->row_type)[0]
                                                           : FC_UNKNOWN_DIM;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < form->column_count; i++)
        status = plan_cell(form, i, statement, &reader->cells[i], err);
    if (status != FC_OK) fc_sql_reader_free(reader);
    *out = status == FC_OK ? reader : NULL;
    return status;
}

void fc_sql_reader_free(fc_sql_reader *reader) {
    if (!reader) return;
    for (size_t i = 0; i < reader->form.column_count; i++)
        free(reader->cells[i].name);
    free(reader->cells);
    free(reader);
}

int fc_sql_reader_position(const fc_sql_reader *reader, size_t column) {
    return reader->cells[column].position;
}

static fc_bytes bytes_of(sqlite3_value *value) {
    const uint8_t *data = sqlite3_value_blob(value);
    const size_t size = (size_t)sqlite3_value_bytes(value);
    if (size == 0 || data) return (fc_bytes){data, size};
    fc_sql_meter_note_refusal(size);
    return fc_bytes_of("");
}

static fc_bytes text_of(sqlite3_value *value) {
    const uint8_t *data = sqlite3_value_text(value); /* Converts a UTF-16 database's text. */
    if (data) return (fc_bytes){data, (size_t)sqlite3_value_bytes(value)};
    fc_sql_meter_note_refusal(0);
    return fc_bytes_of("");
}

static fc_status fail_misfit(const cell *source, sqlite3_value *value, fc_error *err) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_BLOB: fc_error_set(err, "a BLOB of %d bytes", sqlite3_value_bytes(value)); break;
    case SQLITE_TEXT: fc_error_set(err, "the text %s", fc_quote(text_of(value)).text); break;
    case SQLITE_INTEGER: fc_error_set(err, "the number %lld", sqlite3_value_int64(value)); break;
    default: fc_error_set(err, "the number %.17g", sqlite3_value_double(value));
    }
    return fc_fail(err, FC_ERR_COMPUTE, "column %s: %s does not fit %s",
                   fc_quote(fc_bytes_of(source->name)).text, err->message,
                   source->is_blob || source->is_json ? fc_type_compact(source->type)
                                                      : fc_dtype_name(fc_type_dtype(source->type)));
}

__attribute__((always_inline)) static inline bool add_element(sqlite3_value *value, int type,
                                                              fc_budget *budget, fc_column *out) {
    if (out->dtype == FC_STR) {
        if (type != SQLITE_TEXT) return false;
        const fc_bytes text = text_of(value);
        if (!fc_budget_take_result(budget, text.size + sizeof(size_t))) return false;
        fc_column_add_text(out, text);
        return true;
    }
    if (!fc_budget_take_result(budget, out->element_size)) return false;
    void *element = fc_column_add_elements(out, 1);
    if (type == SQLITE_INTEGER)
        return fc_scalar_from_int64(out->dtype, sqlite3_value_int64(value), element);
    return type == SQLITE_FLOAT &&
           fc_scalar_from_double(out->dtype, sqlite3_value_double(value), element);
}

static bool add_tensor(const cell *source, sqlite3_value *value, fc_budget *budget,
                       fc_column *out) {
    if (sqlite3_value_type(value) != SQLITE_BLOB) return false;
    const fc_bytes blob = bytes_of(value);
    const size_t rank = fc_type_rank(source->type);
    size_t bytes = FC_MAX(blob.size, 1); /* Endless empty rows must end too. */
    int64_t dims[FC_MAX_RANK];
    memcpy(dims, fc_type_dims(source->type), rank * sizeof *dims);
    if (source->open_dim == SIZE_MAX) {
        if (blob.size != source->known_size) return false;
    } else {
        if (blob.size % source->known_size != 0) return false;
        dims[source->open_dim] = (int64_t)(blob.size / source->known_size);
        bytes += sizeof(size_t) + rank * sizeof *dims;
    }
    for (size_t i = 0; out->dtype == FC_BOOL && i < blob.size; i++)
        if (blob.data[i] > 1) return false;

    if (!fc_budget_take_result(budget, bytes)) return false;
    if (blob.size > 0)
        memcpy(fc_column_add_elements(out, blob.size / source->element_size), blob.data, blob.size);
    fc_column_end_tensor(out, dims, rank);
    return true;
}

static fc_status add_texts(const cell *source, sqlite3_value *value, fc_budget *budget,
                           fc_column *out, fc_error *err) {
    if (sqlite3_value_type(value) != SQLITE_TEXT) return fail_misfit(source, value, err);
    /* The room for the texts is asked for first, and that for where they end once it is known. */
    const fc_bytes json = text_of(value);
    const size_t ends = fc_column_bytes(out) - out->data.size;
    if (!fc_budget_take_result(budget, json.size)) return FC_ERR_COMPUTE;
    if (fc_json_read_value(json, out, err) != FC_OK)
        return fc_wrap(err, FC_ERR_COMPUTE, "column %s: the text %s is not %s as JSON arrays",
                       fc_quote(fc_bytes_of(source->name)).text, fc_quote(json).text,
                       fc_type_brief(source->type).text);
    const size_t more = fc_column_bytes(out) - out->data.size - ends;
    return fc_budget_take_result(budget, more) ? FC_OK : FC_ERR_COMPUTE;
}

static fc_status add_null(const cell *source, fc_budget *budget, fc_column *out, fc_error *err) {
    if (!out->optional) {
        const fc_brief type = fc_type_brief(source->type);
        return fc_fail(err, FC_ERR_COMPUTE,
                       "column %s: NULL does not fit %s; declare it as %s? to allow that",
                       fc_quote(fc_bytes_of(source->name)).text, type.text, type.text);
    }
    if (!fc_budget_take_result(budget, source->missing_bytes)) return FC_ERR_COMPUTE;
    fc_column_add_missing(out);
    return FC_OK;
}

__attribute__((always_inline)) static inline fc_status add_cell(const cell *source,
                                                                sqlite3_stmt *statement,
                                                                fc_budget *budget, fc_column *out,
                                                                fc_error *err) {
    sqlite3_value *value = sqlite3_column_value(statement, source->position);
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL) return add_null(source, budget, out, err);
    if (source->is_json) return add_texts(source, value, budget, out, err);
    if (source->is_blob ? !add_tensor(source, value, budget, out)
                        : !add_element(value, type, budget, out))
        return budget->overrun ? FC_ERR_COMPUTE : fail_misfit(source, value, err);
    if (!source->is_blob) fc_column_end_row(out);
    return FC_OK;
}

/* Takes a cell from *next for each tensor in the struct. */
static fc_status add_fields(const cell **next, sqlite3_stmt *statement, fc_budget *budget,
                            fc_column *row, fc_error *err) {
    for (size_t i = 0; i < row->child_count; i++) {
        fc_column *field = &row->children[i];
        const fc_status status = field->kind == FC_TYPE_TENSOR
                                     ? add_cell((*next)++, statement, budget, field, err)
                                     : add_fields(next, statement, budget, field, err);
        if (status != FC_OK) return status;
    }
    fc_column_end_row(row);
    return FC_OK;
}

static fc_status fail_null_element(const cell *source, fc_error *err) {
    const char *dtype = fc_dtype_name(fc_type_dtype(source->type));
    return fc_fail(err, FC_ERR_COMPUTE,
                   "column %s: NULL does not fit %s inside a tensor; the sequence %s?* may have "
                   "missing elements, and a lone NULL is a missing %s%s",
                   fc_quote(fc_bytes_of(source->name)).text, dtype, dtype,
                   fc_type_brief(source->type).text, fc_type_is_optional(source->type) ? "" : "?");
}

static fc_status add_row(const fc_sql_reader *reader, sqlite3_stmt *statement, fc_budget *budget,
                         fc_column *row, fc_error *err) {
    const cell *source = reader->cells;
    if (reader->form.has_fields) return add_fields(&source, statement, budget, row, err);
    if (reader->form.rows != FC_SQL_TENSOR_ROWS)
        return add_cell(source, statement, budget, row, err);

    sqlite3_value *value = sqlite3_column_value(statement, source->position);
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL) return fail_null_element(source, err);
    if (add_element(value, type, budget, row)) return FC_OK;
    return budget->overrun ? FC_ERR_COMPUTE : fail_misfit(source, value, err);
}

/* A rank-1 tensor whose first row is NULL is missing, if no other row follows. */
static fc_status add_missing_tensor(const cell *source, fc_sql_guard *guard,
                                    sqlite3_stmt *statement, fc_column *out, fc_error *err) {
    const int code = sqlite3_step(statement);
    if (code == SQLITE_ROW) return fail_null_element(source, err);
    if (code != SQLITE_DONE) return fc_sql_guard_explain(guard, code, err);
    return add_null(source, &guard->budget, out, err);
}

static fc_status fail_row_count(const fc_sql_reader *reader, int64_t found, fc_error *err) {
    if (reader->form.rows == FC_SQL_ONE_ROW)
        return fc_fail(err, FC_ERR_COMPUTE, "found %s row, expected exactly one",
                       found ? "more than one" : "no");
    const bool too_many = found > reader->row_count;
    return fc_fail(err, FC_ERR_COMPUTE, "found %s%" PRId64 " rows, expected %" PRId64 " for %s",
                   too_many ? "more than " : "", found - too_many, reader->row_count,
                   fc_type_compact(reader->form.row_type));
}

static fc_status add_value(const fc_sql_reader *reader, fc_sql_guard *guard,
                           sqlite3_stmt *statement, fc_column *out, fc_error *err) {
    const fc_sql_rows rows = reader->form.rows;
    fc_column *row = rows == FC_SQL_SEQUENCE_ROWS ? &out->children[0] : out;
    int64_t count = 0;
    int code = sqlite3_step(statement);
    if (rows == FC_SQL_TENSOR_ROWS && out->optional && code == SQLITE_ROW &&
        sqlite3_column_type(statement, reader->cells->position) == SQLITE_NULL)
        return add_missing_tensor(reader->cells, guard, statement, out, err);
    for (; code == SQLITE_ROW; code = sqlite3_step(statement), count++) {
        if (count == reader->row_count) return fail_row_count(reader, count + 1, err);
        const fc_status status = add_row(reader, statement, &guard->budget, row, err);
        if (status != FC_OK) return status;
    }
    if (code != SQLITE_DONE) return fc_sql_guard_explain(guard, code, err);
    if (count < reader->row_count) return fail_row_count(reader, count, err);

    if (rows == FC_SQL_TENSOR_ROWS) fc_column_end_tensor(out, &count, 1);
    if (rows == FC_SQL_SEQUENCE_ROWS) fc_column_end_row(out);
    return FC_OK;
}

fc_status fc_sql_reader_read(const fc_sql_reader *reader, fc_sql_guard *guard,
                             sqlite3_stmt *statement, fc_column *out, fc_error *err) {
    const fc_status status = add_value(reader, guard, statement, out, err);
    sqlite3_reset(statement);
    return fc_sql_guard_end_query(guard, status, err);
}
