#include "engine/sql/direct/columns.h"

#include "values/scalar.h"

typedef fc_direct_cell cell;

static bool load_texts(const fc_column *source, fc_span places, size_t most_bytes, cell *out) {
    const fc_buffer *ends = &source->text_ends;
    if (fc_ends_start(ends, places.first + places.count) - fc_ends_start(ends, places.first) >
        most_bytes)
        return false;
    for (size_t i = 0; i < places.count; i++) {
        const fc_bytes text =
            source->data.data ? fc_column_text(source, places.first + i) : fc_bytes_of("");
        out[i] = (cell){.text = text.data, .type = FC_DIRECT_TEXT, .size = (uint32_t)text.size};
    }
    return true;
}

static bool load_reals(const fc_column *source, fc_span places, bool optional, cell *out) {
    const fc_dtype dtype = source->dtype;
    const size_t size = source->element_size;
    const uint8_t *element = source->data.data + places.first * size;
    for (size_t i = 0; i < places.count; i++, element += size) {
        const void *at = element;
        out[i] = fc_direct_real(dtype == FC_FLOAT64   ? *(const double *)at
                                : dtype == FC_FLOAT32 ? *(const float *)at
                                                      : fc_scalar_to_double(dtype, at));
        if (fc_direct_is_valid_real(out[i])) continue;
        if (!optional || !isnan(out[i].real)) return false;
        out[i] = (cell){0};
    }
    return true;
}

static bool load_integers(const fc_column *source, fc_span places, cell *out) {
    const fc_dtype dtype = source->dtype;
    const size_t size = source->element_size;
    const uint8_t *element = source->data.data + places.first * size;
    for (size_t i = 0; i < places.count; i++, element += size) {
        const void *at = element;
        out[i] = fc_direct_integer(dtype == FC_INT64   ? *(const int64_t *)at
                                   : dtype == FC_INT32 ? *(const int32_t *)at
                                                       : 0);
        if (dtype != FC_INT64 && dtype != FC_INT32 &&
            !fc_scalar_convert(dtype, at, FC_INT64, &out[i].integer))
            return false;
    }
    return true;
}

static bool load_present(const fc_sql_table_column *column, fc_span places, size_t most_bytes,
                         cell *out) {
    switch (column->storage) {
    case SQLITE_TEXT: return load_texts(column->source, places, most_bytes, out);
    case SQLITE_FLOAT: return load_reals(column->source, places, column->optional, out);
    default: return load_integers(column->source, places, out);
    }
}

bool fc_direct_load(const fc_sql_table *table, size_t column, size_t most_bytes,
                    fc_direct_cell *out) {
    const fc_sql_table_column *read = &table->columns[column];
    const fc_span row = {fc_sql_table_current_row(table, read->argument), 1};
    if (table->form.rows != FC_SQL_SEQUENCE_ROWS && fc_column_is_missing(read->source, row.first)) {
        *out = (cell){0};
        return true;
    }
    const fc_span places = table->form.rows == FC_SQL_ONE_ROW ? row : fc_sql_table_rows(table);
    if (places.count == 0) return true;
    if (!load_present(read, places, most_bytes, out)) return false;
    for (size_t i = 0;
         read->optional && table->form.rows == FC_SQL_SEQUENCE_ROWS && i < places.count; i++) {
        if (fc_column_is_missing(read->source, places.first + i)) out[i] = (cell){0};
    }
    return true;
}

static bool store_element(const cell *value, fc_column *tensor, size_t *bytes) {
    const fc_dtype dtype = tensor->dtype;
    if (dtype == FC_STR || value->type == FC_DIRECT_TEXT) {
        if (dtype != FC_STR || value->type != FC_DIRECT_TEXT) return false;
        fc_column_add_text(tensor, fc_direct_text(value));
        *bytes += value->size + sizeof(size_t);
        return true;
    }
    void *element = fc_column_add_elements(tensor, 1);
    *bytes += tensor->element_size;
    return value->type == FC_DIRECT_REAL ? fc_scalar_from_double(dtype, value->real, element)
                                         : fc_scalar_from_int64(dtype, value->integer, element);
}

/* Adds the first cells, for as long as they need no converting, and counts them. */
static size_t store_words(const cell *cells, size_t count, fc_column *tensor) {
    if (tensor->dtype != FC_INT64 && tensor->dtype != FC_FLOAT64) return 0;
    const uint32_t type = tensor->dtype == FC_INT64 ? FC_DIRECT_INTEGER : FC_DIRECT_REAL;
    uint8_t *words = fc_column_add_elements(tensor, count);
    size_t stored = 0;
    for (; stored < count && cells[stored].type == type; stored++)
        memcpy(words + stored * sizeof(int64_t), &cells[stored].integer, sizeof(int64_t));
    tensor->data.size -= (count - stored) * sizeof(int64_t);
    return stored;
}

bool fc_direct_store(const fc_direct_cell *cells, size_t count, fc_column *tensor, size_t *bytes) {
    const bool has_scalars = fc_type_rank(tensor->type) == 0;
    const size_t words = store_words(cells, count, tensor);
    *bytes += words * sizeof(int64_t);
    tensor->rows += has_scalars ? words : 0;
    for (const cell *value = cells + words; value < cells + count; value++) {
        if (value->type) {
            if (!store_element(value, tensor, bytes)) return false;
            tensor->rows += has_scalars;
        } else {
            if (!has_scalars || !tensor->optional) return false;
            fc_column_add_missing(tensor);
            *bytes += fc_column_least_bytes(tensor->type, NULL);
        }
    }
    return true;
}
