#include "formats/json/tensor.h"

#include "base/text.h"
#include "formats/json/reader.h"
#include "values/scalar.h"

#include <inttypes.h>

typedef struct tensor_scan {
    fc_json_scanner *scanner;
    fc_column *tensor;
    size_t element_size; /* 0 for str. */
    size_t size_limit;   /* Of the column's data, with this row in it. */
    size_t rank;
    int64_t dims[FC_MAX_RANK + 1]; /* FC_UNKNOWN_DIM until an array shows it. */
} tensor_scan;

/* true, false, and the floats that are not finite. */
static bool store_word(fc_bytes word, fc_dtype dtype, void *element) {
    double special;
    if (fc_dtype_class_of(dtype) == FC_CLASS_FLOAT)
        return fc_number_from_word(word, &special) &&
               fc_scalar_from_double(dtype, special, element);
    const bool truth = fc_bytes_equal(word, fc_bytes_of("true"));
    if (dtype != FC_BOOL || !(truth || fc_bytes_equal(word, fc_bytes_of("false")))) return false;
    *(uint8_t *)element = truth;
    return true;
}

static fc_status refuse_number(const fc_decimal *number, fc_dtype dtype, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "%.*s does not fit %s", (int)FC_MIN(number->text.size, 100),
                   (const char *)number->text.data, fc_dtype_name(dtype));
}

/* BigQuery and Protocol Buffers put 64-bit integers in quotes. An integer may then have no point:
 * as text, 1.000 may mean a thousand. */
static fc_status scan_quoted(fc_json_scanner *scanner, fc_dtype dtype, void *element,
                             fc_error *err) {
    fc_bytes text;
    fc_decimal number;
    const fc_status status = fc_json_scan_string(scanner, &text, err);
    if (status != FC_OK) return status;
    if (fc_decimal_scan_whole(text, &number) &&
        (!number.has_point || fc_dtype_class_of(dtype) == FC_CLASS_FLOAT))
        return fc_decimal_store(&number, dtype, element) ? FC_OK
                                                         : refuse_number(&number, dtype, err);
    if (store_word(text, dtype, element)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "expected %s, found the string %s", fc_dtype_name(dtype),
                   fc_quote(text).text);
}

static fc_status refuse_element(fc_json_scanner *scanner, const char *wanted, fc_error *err) {
    if (!fc_json_take_word(scanner, "null")) return fc_json_unexpected(scanner, wanted, err);
    return fc_fail(err, FC_ERR_INPUT,
                   "the value is missing, but a tensor can only be missing as a whole");
}

static fc_status scan_word(fc_json_scanner *scanner, fc_dtype dtype, void *element, fc_error *err) {
    if (fc_json_peek(scanner) == '"') return scan_quoted(scanner, dtype, element, err);
    const fc_bytes word = fc_json_peek_word(scanner);
    if (!store_word(word, dtype, element))
        return refuse_element(scanner, fc_dtype_name(dtype), err);
    scanner->input->at += word.size;
    return FC_OK;
}

static inline fc_status scan_real(fc_json_scanner *scanner, fc_dtype dtype, void *element,
                                  fc_error *err) {
    fc_decimal number;
    if (!fc_json_take_number(scanner, &number)) return scan_word(scanner, dtype, element, err);
    return fc_decimal_store(&number, dtype, element) ? FC_OK : refuse_number(&number, dtype, err);
}

static inline fc_status scan_text(fc_json_scanner *scanner, fc_column *tensor, fc_error *err) {
    if (fc_json_peek(scanner) != '"') return refuse_element(scanner, "a string", err);
    fc_bytes text;
    const fc_status status = fc_json_scan_string(scanner, &text, err);
    if (status == FC_OK) fc_column_add_text(tensor, text);
    return status;
}

static inline fc_status scan_element(const tensor_scan *scan, fc_error *err) {
    fc_column *tensor = scan->tensor;
    if (tensor->data.size + tensor->text_ends.size > scan->size_limit)
        return fc_fail(err, FC_ERR_INPUT, "the value is larger than the limit of 2 GiB");
    if (tensor->dtype != FC_STR)
        return scan_real(scan->scanner, fc_json_part_dtype(tensor->dtype),
                         fc_buffer_extend(&tensor->data, scan->element_size), err);
    return scan_text(scan->scanner, tensor, err);
}

static bool is_complex(const tensor_scan *scan) {
    return fc_json_part_dtype(scan->tensor->dtype) != scan->tensor->dtype;
}

/* With an unknown rank, the first element, or the first empty array, shows what it is. */
static fc_status settle_rank(tensor_scan *scan, size_t depth, fc_error *err) {
    const bool deeper = fc_json_peek(scan->scanner) == '[';
    if (deeper && depth == FC_MAX_RANK + (size_t)is_complex(scan))
        return fc_fail(err, FC_ERR_INPUT, "the rank is above the limit of %d", FC_MAX_RANK);
    if (deeper) {
        scan->dims[depth] = FC_UNKNOWN_DIM;
        return FC_OK;
    }
    scan->rank = depth;
    if (!is_complex(scan)) return FC_OK;
    if (depth == 0) return fc_json_unexpected(scan->scanner, "[real, imaginary]", err);
    scan->dims[depth - 1] = 2;
    return FC_OK;
}

static fc_status scan_level(tensor_scan *scan, size_t depth, fc_error *err) {
    fc_status status = scan->rank == FC_UNKNOWN_RANK ? settle_rank(scan, depth, err) : FC_OK;
    if (status != FC_OK) return status;
    if (depth == scan->rank) return scan_element(scan, err);

    size_t count = 0;
    for (bool more;; count++) {
        status = fc_json_next_item(scan->scanner, count, &more, err);
        if (status != FC_OK) return status;
        if (!more) break;
        status =
            depth + 1 == scan->rank ? scan_element(scan, err) : scan_level(scan, depth + 1, err);
        if (status != FC_OK) return fc_json_in_item(scan->scanner, status, count);
    }
    if (scan->rank == FC_UNKNOWN_RANK) {
        if (depth == FC_MAX_RANK)
            return fc_fail(err, FC_ERR_INPUT, "the rank is above the limit of %d", FC_MAX_RANK);
        scan->rank = depth + 1;
        if (is_complex(scan)) scan->dims[scan->rank++] = 2;
    }
    if (scan->dims[depth] == FC_UNKNOWN_DIM) scan->dims[depth] = (int64_t)count;
    if (scan->dims[depth] == (int64_t)count) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "expected %" PRId64 " items for %s, found %zu",
                   scan->dims[depth], fc_type_compact(scan->tensor->type), count);
}

static fc_status scan_dims(fc_json_scanner *scanner, int64_t *dims, size_t *rank, fc_error *err) {
    for (*rank = 0;; ++*rank) {
        bool more;
        fc_status status = fc_json_next_item(scanner, *rank, &more, err);
        if (!more) return status;
        if (*rank == FC_MAX_RANK)
            return fc_fail(err, FC_ERR_INPUT, "the rank is above the limit of %d", FC_MAX_RANK);
        status = scan_real(scanner, FC_INT64, &dims[*rank], err);
        if (status != FC_OK) return status;
    }
}

/* {"shape": [0, 3]}: arrays cannot show the dimensions that follow a zero. */
static fc_status scan_empty_tensor(fc_json_scanner *scanner, fc_column *tensor, fc_error *err) {
    int64_t dims[FC_MAX_RANK];
    size_t rank, elements;
    fc_bytes key;
    bool more;
    fc_status status = fc_json_next_member(scanner, 0, &key, &more, err);
    if (status != FC_OK) return status;
    if (more && fc_bytes_equal(key, fc_bytes_of("shape"))) {
        status = scan_dims(scanner, dims, &rank, err);
        if (status == FC_OK) status = fc_column_check_shape(tensor, dims, rank, &elements, err);
        if (status != FC_OK) return status;
        if (elements == 0 && fc_json_take(scanner, '}')) {
            fc_column_end_tensor(tensor, dims, rank);
            return FC_OK;
        }
    }
    return fc_fail(err, FC_ERR_INPUT, "expected %s, found an object",
                   fc_type_compact(tensor->type));
}

static fc_status scan_any_shape(fc_json_scanner *scanner, fc_column *tensor, fc_error *err) {
    if ((tensor->ragged || tensor->row_elements == 0) && fc_json_peek(scanner) == '{')
        return scan_empty_tensor(scanner, tensor, err);
    /* No initializer: clearing `dims` would cost more than reading a short tensor. */
    tensor_scan scan;
    scan.scanner = scanner;
    scan.tensor = tensor;
    scan.element_size = fc_dtype_size(fc_json_part_dtype(tensor->dtype));
    scan.size_limit = tensor->data.size + tensor->text_ends.size + FC_MAX_VALUE_BYTES;
    scan.rank = fc_type_rank(tensor->type);
    if (scan.rank != FC_UNKNOWN_RANK) {
        if (scan.rank) memcpy(scan.dims, fc_type_dims(tensor->type), scan.rank * sizeof(int64_t));
        if (is_complex(&scan)) scan.dims[scan.rank++] = 2;
    }
    fc_status status = scan_level(&scan, 0, err);
    if (status != FC_OK) return status;
    if (!tensor->ragged) {
        fc_column_end_row(tensor);
        return FC_OK;
    }
    const size_t rank = scan.rank - is_complex(&scan);
    for (size_t i = 0; i < scan.rank; i++)
        scan.dims[i] = FC_MAX(scan.dims[i], 0);
    size_t elements;
    status = fc_column_check_shape(tensor, scan.dims, rank, &elements, err);
    if (status == FC_OK) fc_column_end_tensor(tensor, scan.dims, rank);
    return status;
}

fc_status fc_json_scan_tensor(fc_json_scanner *scanner, fc_column *tensor, fc_error *err) {
    const fc_dtype dtype = tensor->dtype;
    if (fc_type_rank(tensor->type) != 0 || fc_json_part_dtype(dtype) != dtype)
        return scan_any_shape(scanner, tensor, err);
    const fc_status status =
        dtype == FC_STR ? scan_text(scanner, tensor, err)
                        : scan_real(scanner, dtype, fc_column_add_elements(tensor, 1), err);
    if (status == FC_OK) fc_column_end_row(tensor);
    return status;
}
