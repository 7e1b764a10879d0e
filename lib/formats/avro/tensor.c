#include "formats/avro/tensor.h"

#include "base/text.h"
#include "formats/avro/logical.h"
#include "formats/escaped_text.h"
#include "formats/flat_tensor.h"
#include "formats/number.h"
#include "values/scalar.h"

#include <inttypes.h>

fc_status fc_avro_fail_null(fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "null where a value is needed");
}

double fc_avro_get_float(const fc_avro_type *type, fc_wire *in) {
    const fc_dtype dtype = type->kind == FC_AVRO_FLOAT ? FC_FLOAT32 : FC_FLOAT64;
    const fc_bytes bytes = fc_wire_get_fixed(in, fc_dtype_size(dtype));
    return bytes.data ? fc_scalar_to_double(dtype, bytes.data) : 0;
}

/* Avro has no such decimals, so whether 1250 then means 12.50 is up to the writer. */
static bool is_scaled_integer(const fc_avro_type *type) {
    return (type->kind == FC_AVRO_INT || type->kind == FC_AVRO_LONG) && type->scale != 0;
}

fc_status fc_avro_fail_mismatch(const fc_avro_type *type, const fc_type *wanted, fc_error *err) {
    fc_buffer name = {0};
    type = fc_avro_without_null(type);
    for (; type->kind == FC_AVRO_ARRAY; type = fc_avro_without_null(type->children[0]))
        fc_buffer_append_text(&name, "array of ");
    fc_error_set(
        err, "an Avro %s%s%s cannot be read as %s", fc_buffer_text(&name), fc_avro_type_name(type),
        is_scaled_integer(type) ? " that claims to be a decimal" : "", fc_type_compact(wanted));
    fc_buffer_free(&name);
    return FC_ERR_INPUT;
}

static bool holds_complex(const fc_avro_type *record) {
    size_t real, imag;
    return record->count == 2 && fc_avro_has_field(record, "real", &real) &&
           fc_avro_has_field(record, "imag", &imag) && real < imag &&
           fc_avro_holds_element(record->children[real], FC_CLASS_FLOAT) &&
           fc_avro_holds_element(record->children[imag], FC_CLASS_FLOAT);
}

bool fc_avro_holds_element(const fc_avro_type *type, fc_dtype_class wanted) {
    if (is_scaled_integer(type)) return false;
    if (type->logical && wanted == FC_CLASS_TEXT) return true;
    if (fc_avro_is_decimal(type)) return wanted != FC_CLASS_COMPLEX;
    switch (type->kind) {
    case FC_AVRO_NULL: return true; /* Missing, or refused, if one occurs. */
    case FC_AVRO_BOOLEAN: return wanted == FC_CLASS_BOOL;
    case FC_AVRO_INT:
    case FC_AVRO_LONG:
    case FC_AVRO_FLOAT:
    case FC_AVRO_DOUBLE: return wanted != FC_CLASS_TEXT && wanted != FC_CLASS_COMPLEX;
    case FC_AVRO_STRING:
    case FC_AVRO_BYTES:
    case FC_AVRO_FIXED:
    case FC_AVRO_ENUM: return wanted == FC_CLASS_TEXT;
    case FC_AVRO_RECORD: return wanted == FC_CLASS_COMPLEX && holds_complex(type);
    case FC_AVRO_UNION:
        for (size_t i = 0; i < type->count; i++)
            if (!fc_avro_holds_element(type->children[i], wanted)) return false;
        return true;
    default: return false;
    }
}

static bool is_list_of(const fc_avro_type *type, fc_dtype_class wanted) {
    type = fc_avro_without_null(type);
    return type->kind == FC_AVRO_ARRAY && fc_avro_holds_element(type->children[0], wanted);
}

static bool holds_shaped(const fc_avro_type *type, fc_dtype dtype) {
    size_t shape, values;
    return type->kind == FC_AVRO_RECORD && type->count == 2 &&
           fc_avro_has_field(type, "shape", &shape) && fc_avro_has_field(type, "values", &values) &&
           shape < values && is_list_of(type->children[shape], FC_CLASS_SIGNED) &&
           is_list_of(type->children[values], fc_dtype_class_of(dtype));
}

/* Never a scalar, whose bytes would more likely be a big-endian decimal that lost its label. */
static bool holds_packed(const fc_avro_type *type, const fc_type *tensor) {
    const fc_dtype dtype = fc_type_dtype(tensor);
    if (!fc_avro_is_binary(type) || dtype == FC_STR || fc_type_rank(tensor) == 0) return false;
    if (fc_avro_means(type, FC_AVRO_UUID)) return dtype == FC_UINT8;
    if (fc_avro_means(type, FC_AVRO_DURATION)) return dtype == FC_UINT32;
    return !type->logical;
}

fc_status fc_avro_tensor_match(const fc_avro_type *type, const fc_type *tensor,
                               fc_avro_tensor_layout *out, fc_error *err) {
    *out = (fc_avro_tensor_layout){.type = type};
    const size_t rank = fc_type_rank(tensor);
    const fc_dtype dtype = fc_type_dtype(tensor);
    const fc_avro_type *element = fc_avro_without_null(type);
    if (holds_shaped(element, dtype)) {
        out->form = FC_AVRO_SHAPED;
        return FC_OK;
    }
    if (holds_packed(element, tensor)) {
        out->form = FC_AVRO_PACKED;
        return fc_flat_tensor_open_dims(tensor) <= 1 ? FC_OK
                                                     : fc_avro_fail_mismatch(type, tensor, err);
    }
    for (; element->kind == FC_AVRO_ARRAY; element = fc_avro_without_null(element->children[0]))
        out->rank++;
    const bool rank_fits = rank == FC_UNKNOWN_RANK ? out->rank <= FC_MAX_RANK : out->rank == rank;
    if (rank_fits && fc_avro_holds_element(element, fc_dtype_class_of(dtype))) return FC_OK;
    return fc_avro_fail_mismatch(type, tensor, err);
}

static fc_bytes bytes_of(const fc_avro_text *text) {
    return (fc_bytes){(const uint8_t *)text->data, text->size};
}

static fc_status read_logical_text(const fc_avro_type *type, fc_wire *in, fc_column *texts,
                                   fc_error *err) {
    fc_avro_text text;
    const fc_status status = fc_avro_logical_read(type, in, &text, err);
    if (status == FC_OK) fc_column_add_text(texts, bytes_of(&text));
    return status;
}

fc_status fc_avro_text_read(const fc_avro_type *type, fc_wire *in, fc_column *texts,
                            fc_error *err) {
    if (type->logical) return read_logical_text(type, in, texts, err);
    fc_bytes text = {0};
    if (type->kind == FC_AVRO_ENUM) {
        const uint64_t index = (uint64_t)fc_wire_get_long(in);
        if (index < type->count)
            text = type->names[index];
        else
            fc_wire_break(in);
    } else {
        text = fc_avro_get_binary(type, in);
    }
    if (type->kind == FC_AVRO_STRING && !fc_text_is_utf8(text))
        return fc_fail(err, FC_ERR_INPUT, "%s is not UTF-8", fc_quote(text).text);
    if (type->kind == FC_AVRO_STRING && type->is_escaped) {
        fc_escaped_restore(text, &texts->data);
        text.size = 0;
    }
    fc_column_add_text(texts, text);
    return FC_OK;
}

/* The dtype whose elements are stored exactly as `type` is, or FC_STR if there is none. */
static fc_dtype twin_dtype(const fc_avro_type *type) {
    if (type->kind == FC_AVRO_FLOAT) return FC_FLOAT32;
    return type->kind == FC_AVRO_DOUBLE ? FC_FLOAT64 : FC_STR;
}

/* By way of its exact text, so that it is rounded once, and as a number in any other file is. */
static fc_status read_decimal(const fc_avro_type *type, fc_wire *in, fc_dtype dtype, void *element,
                              fc_error *err) {
    fc_avro_text text;
    const fc_status status = fc_avro_logical_read(type, in, &text, err);
    if (status != FC_OK || fc_number_read(bytes_of(&text), true, dtype, element)) return status;
    return fc_fail(err, FC_ERR_INPUT, "the decimal %s does not fit %s",
                   fc_quote(bytes_of(&text)).text, fc_dtype_name(dtype));
}

static fc_status read_real(const fc_avro_type *type, fc_wire *in, fc_dtype dtype, void *element,
                           fc_error *err) {
    if (type->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    if (fc_avro_is_binary(type)) return read_decimal(type, in, dtype, element, err);
    const fc_dtype stored = twin_dtype(type);
    if (stored != FC_STR) {
        const fc_bytes bytes = fc_wire_get_fixed(in, fc_dtype_size(stored));
        if (!bytes.data) return FC_OK;
        if (stored == dtype) {
            memcpy(element, bytes.data, bytes.size);
            return FC_OK;
        }
        const double value = fc_scalar_to_double(stored, bytes.data);
        if (fc_scalar_from_double(dtype, value, element)) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT, "%.17g does not fit %s", value, fc_dtype_name(dtype));
    }
    int64_t value = 0;
    if (type->kind == FC_AVRO_BOOLEAN) {
        const fc_bytes byte = fc_wire_get_fixed(in, 1);
        if (byte.data) value = byte.data[0];
    } else {
        value = fc_wire_get_long(in);
    }
    if (fc_scalar_from_int64(dtype, value, element)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%" PRId64 " does not fit %s", value, fc_dtype_name(dtype));
}

static fc_status read_element(const fc_avro_type *type, fc_wire *in, fc_column *tensor,
                              fc_error *err) {
    type = fc_avro_get_branch(type, in);
    if (type->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    if (tensor->dtype == FC_STR) return fc_avro_text_read(type, in, tensor, err);
    uint8_t *element = fc_column_add_elements(tensor, 1);
    if (type->kind != FC_AVRO_RECORD) return read_real(type, in, tensor->dtype, element, err);

    const fc_dtype part = tensor->dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64;
    fc_status status = FC_OK;
    for (size_t i = 0; i < 2 && status == FC_OK; i++, element += fc_dtype_size(part))
        status = read_real(fc_avro_get_branch(type->children[i], in), in, part, element, err);
    return status;
}

/* Reads `depth` levels of arrays. dims[0] is this level's length, FC_UNKNOWN_DIM until seen. */
static fc_status read_arrays(const fc_avro_type *type, size_t depth, fc_wire *in, fc_column *tensor,
                             int64_t *dims, fc_error *err) {
    if (depth == 0) return read_element(type, in, tensor, err);
    type = fc_avro_get_branch(type, in);
    if (type->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    const fc_avro_type *item = type->children[0];
    const bool verbatim = tensor->dtype != FC_STR && twin_dtype(item) == tensor->dtype;

    size_t length = 0;
    for (size_t count; (count = fc_wire_get_block(in)) != 0; length += count) {
        if (verbatim) {
            const fc_bytes bytes = fc_wire_get_fixed(in, count * fc_dtype_size(tensor->dtype));
            if (bytes.data) memcpy(fc_column_add_elements(tensor, count), bytes.data, bytes.size);
            continue;
        }
        for (size_t i = 0; i < count && !in->broken; i++) {
            fc_status status = read_arrays(item, depth - 1, in, tensor, dims + 1, err);
            if (status != FC_OK) return fc_wrap(err, status, "index %zu", length + i);
        }
    }
    return fc_flat_tensor_note_length(length, "array", dims, err);
}

static fc_status read_packed(const fc_avro_type *type, fc_wire *in, fc_column *tensor,
                             fc_error *err) {
    type = fc_avro_get_branch(type, in);
    if (type->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    return fc_flat_tensor_unpack(tensor, fc_avro_get_binary(type, in), err);
}

static fc_status read_shape(const fc_avro_type *list, fc_wire *in, int64_t *dims, size_t *rank,
                            fc_error *err) {
    list = fc_avro_get_branch(list, in);
    if (list->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    for (size_t count; (count = fc_wire_get_block(in)) != 0;) {
        if (count > FC_MAX_RANK - *rank)
            return fc_fail(err, FC_ERR_INPUT, "has more than %d dimensions", FC_MAX_RANK);
        for (; count > 0; count--) {
            const fc_avro_type *item = fc_avro_get_branch(list->children[0], in);
            const fc_status status = read_real(item, in, FC_INT64, &dims[(*rank)++], err);
            if (status != FC_OK) return status;
        }
    }
    return FC_OK;
}

static fc_status read_shaped(const fc_avro_type *type, fc_wire *in, fc_column *tensor,
                             fc_error *err) {
    type = fc_avro_get_branch(type, in);
    if (type->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    int64_t dims[FC_MAX_RANK] = {0}, length = FC_UNKNOWN_DIM;
    size_t rank = 0, elements;
    fc_status status = read_shape(type->children[0], in, dims, &rank, err);
    if (status != FC_OK) return fc_wrap(err, status, "shape");
    status = fc_column_check_shape(tensor, dims, rank, &elements, err);
    if (status != FC_OK) return status;
    status = read_arrays(type->children[1], 1, in, tensor, &length, err);
    if (status != FC_OK) return fc_wrap(err, status, "values");
    if ((size_t)length != elements)
        return fc_fail(err, FC_ERR_INPUT, "has %" PRId64 " values, but its shape needs %zu", length,
                       elements);
    fc_column_end_tensor(tensor, dims, rank);
    return FC_OK;
}

fc_status fc_avro_tensor_read(const fc_avro_tensor_layout *layout, fc_wire *in, fc_column *tensor,
                              fc_error *err) {
    if (layout->form == FC_AVRO_PACKED) return read_packed(layout->type, in, tensor, err);
    if (layout->form == FC_AVRO_SHAPED) return read_shaped(layout->type, in, tensor, err);
    if (layout->rank == 0 && !tensor->ragged) {
        fc_status status = read_element(layout->type, in, tensor, err);
        if (status == FC_OK) fc_column_end_row(tensor);
        return status;
    }
    int64_t dims[FC_MAX_RANK];
    for (size_t i = 0; i < layout->rank; i++)
        dims[i] = FC_UNKNOWN_DIM;
    fc_status status = read_arrays(layout->type, layout->rank, in, tensor, dims, err);
    if (status != FC_OK) return status;

    /* An empty array does not show the dimensions inside it. */
    const bool any_rank = fc_type_rank(tensor->type) == FC_UNKNOWN_RANK;
    for (size_t i = 0; i < layout->rank; i++)
        if (dims[i] == FC_UNKNOWN_DIM)
            dims[i] = any_rank ? 0 : FC_MAX(fc_type_dims(tensor->type)[i], 0);
    size_t elements;
    status = fc_column_check_shape(tensor, dims, layout->rank, &elements, err);
    if (status == FC_OK) fc_column_end_tensor(tensor, dims, layout->rank);
    return status;
}
