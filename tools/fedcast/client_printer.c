#include "client_printer.h"

#include "formats/json/value.h"
#include "formats/number.h"
#include "values/scalar.h"
#include "values/shape.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_IN_FULL = 100, FIRST_NUMBERS = 5, FIRST_ELEMENTS = 3 };

static bool is_real(const fc_column *tensor) {
    return tensor->dtype != FC_STR && fc_dtype_class_of(tensor->dtype) != FC_CLASS_COMPLEX;
}

static const uint8_t *element_at(const fc_column *tensor, size_t index) {
    return tensor->data.data + index * tensor->element_size;
}

/* Of the finite numbers, as are the extremes. */
typedef struct statistics {
    size_t finite, non_finite, missing;
    double min, max;
    long double sum;
    const uint8_t *least, *greatest;
} statistics;

static void count_number(statistics *s, fc_dtype dtype, const uint8_t *element) {
    const double value = fc_scalar_to_double(dtype, element);
    if (!isfinite(value)) {
        s->non_finite++;
        return;
    }
    if (s->finite == 0 || value < s->min) s->min = value, s->least = element;
    if (s->finite == 0 || value > s->max) s->max = value, s->greatest = element;
    s->sum += value;
    s->finite++;
}

/* Appends members, of which the first is the count of all elements. */
static void write_statistics(const fc_column *tensor, fc_span rows, fc_buffer *out) {
    statistics s = {0};
    size_t count = 0;
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        const bool is_missing = fc_column_is_missing(tensor, row);
        const fc_span span = is_missing ? (fc_span){0} : fc_column_span(tensor, row);
        s.missing += is_missing;
        count += span.count;
        for (size_t i = 0; is_real(tensor) && i < span.count; i++)
            count_number(&s, tensor->dtype, element_at(tensor, span.first + i));
    }
    fc_buffer_printf(out, "\"count\":%zu", count);
    if (s.finite > 0) {
        fc_buffer_append_text(out, ",\"min\":");
        fc_number_write(tensor->dtype, s.least, true, out);
        fc_buffer_append_text(out, ",\"max\":");
        fc_number_write(tensor->dtype, s.greatest, true, out);
        fc_buffer_printf(out, ",\"mean\":%.6g", (double)(s.sum / (long double)s.finite));
    }
    if (s.non_finite > 0) fc_buffer_printf(out, ",\"non_finite\":%zu", s.non_finite);
    if (s.missing > 0) fc_buffer_printf(out, ",\"missing\":%zu", s.missing);
}

static void summarise_tensor(const fc_column *tensor, size_t row, fc_buffer *out) {
    size_t rank;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    fc_buffer_printf(out, "{\"summary\":\"%s%s\",", fc_dtype_name(tensor->dtype),
                     fc_shape_format(dims, rank).text);
    write_statistics(tensor, (fc_span){row, 1}, out);
    const size_t first = fc_column_span(tensor, row).first;
    const size_t shown = is_real(tensor) || tensor->dtype == FC_STR ? FIRST_NUMBERS : 0;
    for (size_t i = 0; i < shown; i++) {
        fc_buffer_append_text(out, i ? "," : ",\"first\":[");
        if (tensor->dtype == FC_STR)
            fc_json_write_string(fc_column_text(tensor, first + i), out);
        else
            fc_number_write(tensor->dtype, element_at(tensor, first + i), true, out);
    }
    fc_buffer_append_text(out, shown ? "]}" : "}");
}

typedef void rows_writer(const fc_column *column, fc_span rows, fc_buffer *out);

static void write_fields(const fc_column *column, fc_span rows, rows_writer *write,
                         fc_buffer *out) {
    bool has_names = true;
    for (size_t i = 0; i < column->child_count; i++)
        has_names &= fc_type_field_name(column->type, i) != NULL;
    fc_buffer_append_text(out, has_names ? "{" : "[");
    for (size_t i = 0; i < column->child_count; i++) {
        if (i > 0) fc_buffer_append_text(out, ",");
        if (has_names) {
            fc_json_write_string(fc_bytes_of(fc_type_field_name(column->type, i)), out);
            fc_buffer_append_text(out, ":");
        }
        write(&column->children[i], rows, out);
    }
    fc_buffer_append_text(out, has_names ? "}" : "]");
}

static void write_statistics_by_field(const fc_column *column, fc_span rows, fc_buffer *out) {
    if (column->kind == FC_TYPE_STRUCT) {
        write_fields(column, rows, write_statistics_by_field, out);
    } else if (column->kind == FC_TYPE_SEQUENCE) {
        write_statistics_by_field(column->children, fc_column_spans(column, rows.first, rows.count),
                                  out);
    } else {
        fc_buffer_append_text(out, "{");
        write_statistics(column, rows, out);
        fc_buffer_append_text(out, "}");
    }
}

static bool has_large_part(const fc_column *column, size_t row) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++) {
            if (has_large_part(&column->children[i], row)) return true;
        }
        return false;
    }
    const fc_span span = fc_column_span(column, row);
    if (span.count > MOST_IN_FULL) return !fc_column_is_missing(column, row);
    for (size_t i = 0; column->kind == FC_TYPE_SEQUENCE && i < span.count; i++) {
        if (has_large_part(column->children, span.first + i)) return true;
    }
    return false;
}

static void write_briefly(const fc_column *column, fc_span rows, fc_buffer *out);

static void write_sequence(const fc_column *sequence, size_t row, fc_buffer *out) {
    const fc_span span = fc_column_span(sequence, row);
    const bool is_long = span.count > MOST_IN_FULL;
    if (is_long) {
        fc_buffer_printf(out, "{\"summary\":\"%zu elements\",\"all\":", span.count);
        write_statistics_by_field(sequence->children, span, out);
        fc_buffer_append_text(out, ",\"first\":");
    }
    fc_buffer_append_text(out, "[");
    write_briefly(sequence->children, (fc_span){span.first, is_long ? FIRST_ELEMENTS : span.count},
                  out);
    fc_buffer_append_text(out, is_long ? "]}" : "]");
}

/* With commas between the rows. */
static void write_briefly(const fc_column *column, fc_span rows, fc_buffer *out) {
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        if (row > rows.first) fc_buffer_append_text(out, ",");
        if (!has_large_part(column, row))
            fc_json_write_value(column, row, out);
        else if (column->kind == FC_TYPE_STRUCT)
            write_fields(column, (fc_span){row, 1}, write_briefly, out);
        else if (column->kind == FC_TYPE_SEQUENCE)
            write_sequence(column, row, out);
        else
            summarise_tensor(column, row, out);
    }
}

void fc_client_printer_show(void *printer, const fc_client_value *value) {
    fc_client_printer *self = printer;
    fc_buffer line = {0};
    if (!self->has_begun) {
        fc_buffer_append_text(&line, "{\"client_id\":");
        fc_json_write_string(value->client_id, &line);
        fc_buffer_printf(&line, ",\"round\":%" PRId64 "\n", value->round);
        self->has_begun = true;
    }
    fc_buffer_printf(&line, ",\"%s\":", value->name);
    if (self->prints_all)
        fc_json_write_value(value->values, value->row, &line);
    else
        write_briefly(value->values, (fc_span){value->row, 1}, &line);
    fc_buffer_append_text(&line, "\n");
    fwrite(line.data, 1, line.size, stdout);
    fflush(stdout);
    fc_buffer_free(&line);
}

void fc_client_printer_end(const fc_client_printer *printer) {
    if (printer->has_begun) puts("}");
    fflush(stdout);
}
