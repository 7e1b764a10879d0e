#include "formats/arrow/elements.h"

#include "base/text.h"
#include "formats/digits.h"
#include "formats/escaped_text.h"
#include "formats/number.h"
#include "values/scalar.h"

#include <inttypes.h>

enum { DAY_MILLISECONDS = 86400000, MAX_DECIMAL_BYTES = 32 };

bool fc_arrow_elements_match(const fc_arrow_field *field, fc_dtype dtype) {
    switch (fc_arrow_field_values(field)->kind) {
    case FC_ARROW_BOOL: return dtype == FC_BOOL;
    case FC_ARROW_NUMBER: return dtype != FC_STR;
    case FC_ARROW_NULL:
    case FC_ARROW_DECIMAL:
    case FC_ARROW_DATE:
    case FC_ARROW_TIME:
    case FC_ARROW_TIMESTAMP: return true;
    case FC_ARROW_TEXT:
    case FC_ARROW_BINARY:
    case FC_ARROW_UUID: return dtype == FC_STR;
    default: return false;
    }
}

bool fc_arrow_elements_match_id(const fc_arrow_field *field) {
    field = fc_arrow_field_values(field);
    return field->kind == FC_ARROW_NUMBER || fc_arrow_elements_match(field, FC_STR);
}

bool fc_arrow_holds_floats(const fc_arrow_field *field) {
    field = fc_arrow_field_values(field);
    return field->kind == FC_ARROW_NUMBER && fc_dtype_class_of(field->dtype) == FC_CLASS_FLOAT;
}

double fc_arrow_float(const fc_arrow_field *field, const struct ArrowArray *array, size_t index) {
    if (field->kind == FC_ARROW_DICTIONARY)
        return fc_arrow_float(field->children, array->dictionary,
                              fc_arrow_entry(field, array, index));
    return fc_scalar_to_double(field->dtype, fc_arrow_bytes(field, array, index).data);
}

static fc_status decimal_text(const fc_arrow_field *field, fc_bytes item, fc_logical_text *text,
                              fc_error *err) {
    uint8_t big_endian[MAX_DECIMAL_BYTES];
    for (size_t i = 0; i < item.size; i++)
        big_endian[i] = item.data[item.size - 1 - i];
    return fc_logical_text_decimal(text, (fc_bytes){big_endian, item.size}, field->places, err);
}

static fc_status moment_text(const fc_arrow_field *field, int64_t count, fc_logical_text *text,
                             fc_error *err) {
    if (field->kind == FC_ARROW_TIME) {
        if (fc_logical_text_time(text, count, field->places)) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT,
                       "the time %" PRId64 " is not within a day; read it as int64", count);
    }
    const bool is_date = field->kind == FC_ARROW_DATE;
    const int64_t each_day = field->places ? DAY_MILLISECONDS : 1;
    if (is_date ? fc_logical_text_date(text, count / each_day - (count % each_day < 0))
                : fc_logical_text_timestamp(text, count, field->places, field->is_utc))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the %s %" PRId64 " is not within the years 0 to 9999; read it as int64",
                   is_date ? "date" : "timestamp", count);
}

fc_status fc_arrow_element_text(const fc_arrow_field *field, fc_bytes item, fc_logical_text *text,
                                fc_error *err) {
    text->size = 0;
    if (field->kind == FC_ARROW_DECIMAL) return decimal_text(field, item, text, err);
    if (field->kind != FC_ARROW_UUID)
        return moment_text(field, fc_scalar_to_int64(field->dtype, item.data), text, err);
    fc_logical_text_uuid(text, item);
    return FC_OK;
}

static fc_status add_text(const fc_arrow_field *field, fc_bytes item, fc_column *texts,
                          fc_error *err) {
    if (field->is_escaped) {
        fc_escaped_restore(item, &texts->data);
        fc_column_add_text(texts, (fc_bytes){0});
        return FC_OK;
    }
    if (field->kind == FC_ARROW_TEXT || field->kind == FC_ARROW_BINARY) {
        fc_column_add_text(texts, item);
        return FC_OK;
    }
    if (field->kind == FC_ARROW_NUMBER) {
        fc_number_write(field->dtype, item.data, false, &texts->data);
        fc_column_add_text(texts, (fc_bytes){0});
        return FC_OK;
    }
    fc_logical_text text;
    const fc_status status = fc_arrow_element_text(field, item, &text, err);
    if (status == FC_OK) fc_column_add_text(texts, fc_logical_text_bytes(&text));
    return status;
}

/* By way of its exact text, so that it is rounded once, and as a number in any other file is. */
static fc_status store_decimal(const fc_arrow_field *field, fc_bytes item, fc_dtype dtype,
                               void *element, fc_error *err) {
    fc_logical_text text;
    const fc_status status = fc_arrow_element_text(field, item, &text, err);
    if (status != FC_OK || fc_number_read(fc_logical_text_bytes(&text), true, dtype, element))
        return status;
    return fc_fail(err, FC_ERR_INPUT, "the decimal %s does not fit %s",
                   fc_quote(fc_logical_text_bytes(&text)).text, fc_dtype_name(dtype));
}

static fc_status fail_number(fc_dtype stored, const void *item, fc_dtype dtype, fc_error *err) {
    fc_buffer text = {0};
    fc_number_write(stored, item, false, &text);
    fc_error_set(err, "%s does not fit %s", fc_buffer_text(&text), fc_dtype_name(dtype));
    fc_buffer_free(&text);
    return FC_ERR_INPUT;
}

fc_status fc_arrow_element_store(const fc_arrow_field *field, const struct ArrowArray *array,
                                 size_t index, fc_dtype dtype, void *element, fc_error *err) {
    if (field->kind == FC_ARROW_DICTIONARY)
        return fc_arrow_element_store(field->children, array->dictionary,
                                      fc_arrow_entry(field, array, index), dtype, element, err);
    if (field->kind == FC_ARROW_BOOL) {
        *(uint8_t *)element = fc_arrow_bit(array->buffers[1], (size_t)array->offset + index);
        return FC_OK;
    }
    const fc_bytes item = fc_arrow_bytes(field, array, index);
    if (field->kind == FC_ARROW_DECIMAL) return store_decimal(field, item, dtype, element, err);
    if (fc_scalar_convert(field->dtype, item.data, dtype, element)) return FC_OK;
    return fail_number(field->dtype, item.data, dtype, err);
}

static inline int64_t integer_at(const uint8_t *items, size_t width, size_t index) {
    int32_t narrow = 0;
    int64_t wide = 0;
    memcpy(width == sizeof wide ? (void *)&wide : &narrow, items + index * width, width);
    return wide + narrow;
}

/* Such are most ids. A client's rows are often adjacent, and copying its id costs less than
 * spelling it again. */
static inline __attribute__((always_inline)) void spell_integers(const uint8_t *items, size_t width,
                                                                 size_t count, fc_column *texts) {
    size_t *ends = fc_buffer_extend(&texts->text_ends, count * sizeof *ends);
    fc_buffer_reserve(&texts->data, count * FC_DIGITS_ROOM);
    char *const text = (char *)texts->data.data, *at = text + texts->data.size;
    for (size_t i = 0; i < count;) {
        const int64_t value = integer_at(items, width, i);
        if (value < 0 || value >= 100000000) {
            at = fc_digits_write_signed(value, at);
            ends[i++] = (size_t)(at - text);
            continue;
        }
        const uint64_t digits = fc_digits_of((uint32_t)value);
        do {
            at = fc_digits_put(digits, fc_digits_first_zeros(digits), at);
            ends[i++] = (size_t)(at - text);
        } while (i < count && integer_at(items, width, i) == value);
    }
    texts->data.size = (size_t)(at - text);
}

/* Texts that lie side by side are copied at once. */
static void copy_texts(const struct ArrowArray *array, fc_span items, fc_column *texts) {
    const uint8_t *offsets = array->buffers[1];
    offsets += ((size_t)array->offset + items.first) * sizeof(int32_t);
    size_t *ends = fc_buffer_extend(&texts->text_ends, items.count * sizeof *ends);
    int32_t first, end = 0;
    memcpy(&first, offsets, sizeof first);
    for (size_t i = 0; i < items.count; i++) {
        memcpy(&end, offsets + (i + 1) * sizeof end, sizeof end);
        ends[i] = texts->data.size + (size_t)(end - first);
    }
    if (end > first)
        fc_buffer_append(&texts->data, (const uint8_t *)array->buffers[2] + first,
                         (size_t)(end - first));
}

static bool add_texts_at_once(const fc_arrow_field *field, const struct ArrowArray *array,
                              fc_span items, fc_column *texts) {
    const bool is_number = field->kind == FC_ARROW_NUMBER;
    if (is_number && field->dtype == FC_INT64)
        spell_integers(fc_arrow_bytes(field, array, items.first).data, 8, items.count, texts);
    else if (is_number && field->dtype == FC_INT32)
        spell_integers(fc_arrow_bytes(field, array, items.first).data, 4, items.count, texts);
    else if ((field->kind == FC_ARROW_TEXT || field->kind == FC_ARROW_BINARY) &&
             field->layout == FC_ARROW_OFFSETS && field->dtype == FC_INT32 && !field->is_escaped)
        copy_texts(array, items, texts);
    else
        return false;
    return true;
}

static fc_status add_texts(const fc_arrow_field *field, const struct ArrowArray *array,
                           fc_span items, fc_column *texts, size_t *failed, fc_error *err) {
    const fc_arrow_field *values = fc_arrow_field_values(field);
    if (add_texts_at_once(field, array, items, texts)) return FC_OK;
    for (size_t i = items.first; i < items.first + items.count; i++) {
        const fc_bytes item = values == field ? fc_arrow_bytes(field, array, i)
                                              : fc_arrow_bytes(values, array->dictionary,
                                                               fc_arrow_entry(field, array, i));
        const fc_status status = add_text(values, item, texts, err);
        *failed = i - items.first;
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

fc_status fc_arrow_elements_add(const fc_arrow_field *field, const struct ArrowArray *array,
                                fc_span items, fc_column *tensor, size_t *failed, fc_error *err) {
    if (items.count == 0) return FC_OK;
    if (tensor->dtype == FC_STR) return add_texts(field, array, items, tensor, failed, err);
    uint8_t *out = fc_column_add_elements(tensor, items.count);
    const size_t size = tensor->element_size;
    if (field->kind == FC_ARROW_NUMBER && field->dtype == tensor->dtype) {
        memcpy(out, fc_arrow_bytes(field, array, items.first).data, items.count * size);
        return FC_OK;
    }
    for (size_t i = 0; i < items.count; i++) {
        const fc_status status = fc_arrow_element_store(field, array, items.first + i,
                                                        tensor->dtype, out + i * size, err);
        *failed = i;
        if (status != FC_OK) return status;
    }
    return FC_OK;
}
