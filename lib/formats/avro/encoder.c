#include "formats/avro/encoder.h"

#include "formats/avro/schema.h"
#include "formats/escaped_text.h"
#include "values/scalar.h"

#include <endian.h>

#define ESCAPED_STRING "{\"type\":\"string\",\"" FC_ESCAPED_KEY "\":\"" FC_ESCAPED_VALUE "\"}"

enum { NULL_BRANCH, VALUE_BRANCH };

typedef struct schema_writer {
    fc_buffer *out;
    size_t records;
} schema_writer;

static void begin_record(schema_writer *writer) {
    fc_buffer_printf(writer->out, "{\"type\":\"record\",\"name\":\"Struct%zu\",\"fields\":[",
                     ++writer->records);
}

static const char *real_schema(fc_dtype dtype) {
    switch (dtype) {
    case FC_BOOL: return "\"boolean\"";
    case FC_INT64:
    case FC_UINT32: return "\"long\"";
    case FC_UINT64:
        return "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":20,\"scale\":0}";
    case FC_FLOAT64: return "\"double\"";
    default: return fc_dtype_class_of(dtype) == FC_CLASS_FLOAT ? "\"float\"" : "\"int\"";
    }
}

static void write_arrays_schema(schema_writer *writer, fc_dtype dtype, size_t rank) {
    if (rank > 0) {
        fc_buffer_append_text(writer->out, "{\"type\":\"array\",\"items\":");
        write_arrays_schema(writer, dtype, rank - 1);
        fc_buffer_append_text(writer->out, "}");
    } else if (fc_dtype_class_of(dtype) == FC_CLASS_COMPLEX) {
        const char *part = real_schema(dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64);
        begin_record(writer);
        fc_buffer_printf(writer->out,
                         "{\"name\":\"real\",\"type\":%s},{\"name\":\"imag\",\"type\":%s}]}", part,
                         part);
    } else {
        fc_buffer_append_text(writer->out, dtype == FC_STR ? ESCAPED_STRING : real_schema(dtype));
    }
}

static void write_schema(schema_writer *writer, const fc_type *type, bool nullable) {
    fc_buffer *out = writer->out;
    nullable |= fc_type_is_optional(type);
    if (nullable) fc_buffer_append_text(out, "[\"null\",");
    if (fc_type_kind_of(type) == FC_TYPE_SEQUENCE) {
        fc_buffer_append_text(out, "{\"type\":\"array\",\"items\":");
        write_schema(writer, fc_type_child(type, 0), false);
        fc_buffer_append_text(out, "}");
    } else if (fc_type_kind_of(type) == FC_TYPE_STRUCT) {
        char **names = fc_avro_field_names_new(type);
        begin_record(writer);
        for (size_t i = 0; names[i]; i++) {
            fc_buffer_printf(out, "%s{\"name\":\"%s\",\"type\":", i ? "," : "", names[i]);
            write_schema(writer, fc_type_child(type, i), false);
            fc_buffer_append_text(out, "}");
        }
        fc_buffer_append_text(out, "]}");
        fc_avro_field_names_free(names);
    } else if (fc_type_rank(type) == FC_UNKNOWN_RANK) {
        begin_record(writer);
        fc_buffer_append_text(out, "{\"name\":\"shape\",\"type\":");
        write_arrays_schema(writer, FC_INT64, 1);
        fc_buffer_append_text(out, "},{\"name\":\"values\",\"type\":");
        write_arrays_schema(writer, fc_type_dtype(type), 1);
        fc_buffer_append_text(out, "}]}");
    } else {
        write_arrays_schema(writer, fc_type_dtype(type), fc_type_rank(type));
    }
    if (nullable) fc_buffer_append_text(out, "]");
}

void fc_avro_encode_schema(const fc_type *type, bool nullable, fc_buffer *out) {
    write_schema(&(schema_writer){.out = out}, type, nullable);
}

/* A decimal is big-endian two's complement, so a leading zero byte keeps it positive. */
static void put_decimal(uint64_t value, fc_buffer *out) {
    uint8_t bytes[1 + sizeof value] = {0};
    value = htobe64(value);
    memcpy(bytes + 1, &value, sizeof value);
    fc_wire_put_bytes(out, (fc_bytes){bytes, sizeof bytes});
}

static void put_converted(fc_dtype dtype, const void *element, fc_buffer *out) {
    if (dtype == FC_UINT64) {
        put_decimal(fc_scalar_to_uint64(dtype, element), out);
    } else if (dtype == FC_FLOAT16 || dtype == FC_BFLOAT16) {
        const float value = (float)fc_scalar_to_double(dtype, element);
        fc_buffer_append(out, &value, sizeof value);
    } else if (fc_dtype_class_of(dtype) == FC_CLASS_UNSIGNED) {
        fc_wire_put_long(out, (int64_t)fc_scalar_to_uint64(dtype, element));
    } else {
        fc_wire_put_long(out, fc_scalar_to_int64(dtype, element));
    }
}

static void put_text(fc_bytes text, fc_buffer *out) {
    if (fc_escaped_is_same(text)) {
        fc_wire_put_bytes(out, text);
        return;
    }
    fc_buffer escaped = {0};
    fc_escaped_append(text, &escaped);
    fc_wire_put_bytes(out, fc_buffer_bytes(&escaped));
    fc_buffer_free(&escaped);
}

static void put_elements(const fc_column *tensor, fc_span span, fc_buffer *out) {
    if (span.count == 0) return;
    const size_t size = fc_dtype_size(tensor->dtype);
    switch (tensor->dtype) {
    case FC_STR:
        for (size_t i = 0; i < span.count; i++)
            put_text(fc_column_text(tensor, span.first + i), out);
        break;
    case FC_BOOL:
    case FC_FLOAT32:
    case FC_FLOAT64:
    case FC_COMPLEX64:
    case FC_COMPLEX128:
        fc_buffer_append(out, tensor->data.data + span.first * size, span.count * size);
        break;
    default:
        for (size_t i = 0; i < span.count; i++)
            put_converted(tensor->dtype, tensor->data.data + (span.first + i) * size, out);
    }
}

static void put_arrays(const fc_column *tensor, fc_span span, const int64_t *dims, size_t rank,
                       fc_buffer *out) {
    const size_t length = rank ? (size_t)dims[0] : 1;
    if (rank > 0) fc_wire_begin_array(out, length);
    if (rank <= 1) put_elements(tensor, span, out);
    for (size_t i = 0; rank > 1 && i < length; i++) {
        const size_t each = span.count / length;
        put_arrays(tensor, (fc_span){span.first + i * each, each}, dims + 1, rank - 1, out);
    }
    if (rank > 0) fc_wire_end_array(out);
}

static void put_tensor(const fc_column *tensor, size_t row, fc_buffer *out) {
    size_t rank;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    const fc_span span = fc_column_span(tensor, row);
    if (fc_type_rank(tensor->type) != FC_UNKNOWN_RANK) {
        put_arrays(tensor, span, dims, rank, out);
        return;
    }
    fc_wire_begin_array(out, rank);
    for (size_t i = 0; i < rank; i++)
        fc_wire_put_long(out, dims[i]);
    fc_wire_end_array(out);
    put_arrays(tensor, span, &(int64_t){(int64_t)span.count}, 1, out);
}

static void put_value(const fc_column *column, size_t row, fc_buffer *out) {
    if (column->optional) {
        const bool is_missing = fc_column_is_missing(column, row);
        fc_wire_put_long(out, is_missing ? NULL_BRANCH : VALUE_BRANCH);
        if (is_missing) return;
    }
    if (column->kind == FC_TYPE_TENSOR) {
        put_tensor(column, row, out);
    } else if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            put_value(&column->children[i], row, out);
    } else {
        const fc_span span = fc_column_span(column, row);
        fc_wire_begin_array(out, span.count);
        for (size_t i = 0; i < span.count; i++)
            put_value(&column->children[0], span.first + i, out);
        fc_wire_end_array(out);
    }
}

void fc_avro_encode(const fc_column *column, size_t row, bool nullable, fc_buffer *out) {
    if (nullable && !column->optional) fc_wire_put_long(out, VALUE_BRANCH);
    put_value(column, row, out);
}
