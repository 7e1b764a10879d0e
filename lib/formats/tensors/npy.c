#include "formats/tensors/npy.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

#define MAGIC "\x93NUMPY"
enum { VERSION_AT = 6, LENGTH_AT = 8, MAX_HEADER_BYTES = 65535, ALIGNMENT = 64 };

static const char *const codes[FC_STR] = {
    [FC_BOOL] = "b1",      [FC_INT8] = "i1",        [FC_INT16] = "i2",   [FC_INT32] = "i4",
    [FC_INT64] = "i8",     [FC_UINT8] = "u1",       [FC_UINT16] = "u2",  [FC_UINT32] = "u4",
    [FC_UINT64] = "u8",    [FC_FLOAT16] = "f2",     [FC_FLOAT32] = "f4", [FC_FLOAT64] = "f8",
    [FC_COMPLEX64] = "c8", [FC_COMPLEX128] = "c16",
};

/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */

static bool take(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    const size_t size = strlen(token);
    if (strncmp(*at, token, size) != 0) return false;
    *at += size;
    return true;
}

static bool take_string(const char **at, fc_bytes *text) {
    if (!take(at, "'") && !take(at, "\"")) return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end) return false;
    *text = (fc_bytes){(const uint8_t *)*at, (size_t)(end - *at)};
    *at = end + 1;
    return true;
}

static bool take_shape(const char **at, fc_stored_tensor *tensor) {
    if (!take(at, "(")) return false;
    for (tensor->rank = 0; !take(at, ")"); take(at, ",")) {
        if (tensor->rank == FC_MAX_RANK || !isdigit((unsigned char)**at)) return false;
        char *end;
        tensor->dims[tensor->rank++] = strtoll(*at, &end, 10);
        *at = end + (*end == 'L'); /* As Python 2 wrote long integers. */
    }
    return true;
}

static bool take_order(const char **at, fc_stored_tensor *tensor) {
    tensor->column_major = take(at, "True");
    return tensor->column_major || take(at, "False");
}

static fc_status parse_descr(fc_bytes descr, fc_stored_tensor *tensor, fc_error *err) {
    const bool has_order = descr.size > 0 && strchr("<>|=", descr.data[0]);
    const fc_bytes code = {descr.data + has_order, descr.size - has_order};
    tensor->big_endian = has_order && descr.data[0] == '>';
    for (size_t dtype = 0; dtype < FC_COUNT_OF(codes); dtype++) {
        tensor->dtype = (fc_dtype)dtype;
        if (codes[dtype] && fc_bytes_equal(code, fc_bytes_of(codes[dtype]))) return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT, "the dtype %s is not supported; save an array of numbers",
                   fc_quote(descr).text);
}

static fc_status parse_header(const char *at, fc_stored_tensor *tensor, fc_error *err) {
    fc_bytes key, descr = {0};
    bool has_shape = false, has_order = false, valid = take(&at, "{");
    for (; valid && !take(&at, "}"); take(&at, ",")) {
        valid = take_string(&at, &key) && take(&at, ":");
        if (!valid) break;
        if (fc_bytes_equal(key, fc_bytes_of("shape")))
            valid = has_shape = take_shape(&at, tensor);
        else if (fc_bytes_equal(key, fc_bytes_of("fortran_order")))
            valid = has_order = take_order(&at, tensor);
        else if (take(&at, "["))
            return fc_fail(err, FC_ERR_INPUT, "structured arrays are not supported");
        else
            valid = fc_bytes_equal(key, fc_bytes_of("descr")) && take_string(&at, &descr);
    }
    if (valid && has_shape && has_order && descr.data) return parse_descr(descr, tensor, err);
    return fc_fail(err, FC_ERR_INPUT, "its header is damaged");
}

static fc_status read_header(const fc_tensor_file *file, fc_stored_tensor *tensor, fc_error *err) {
    uint8_t start[LENGTH_AT + sizeof(uint32_t)] = {0};
    fc_status status = fc_tensor_file_read(file, 0, FC_MIN(file->size, sizeof start), start, err);
    if (status != FC_OK) return status;
    if (memcmp(start, MAGIC, sizeof MAGIC - 1) != 0)
        return fc_fail(err, FC_ERR_INPUT, "not a .npy file%s",
                       memcmp(start, "PK", 2) ? "" : ", but an archive; name it .npz");
    const int version = start[VERSION_AT];
    if (version < 1 || version > 3)
        return fc_fail(err, FC_ERR_INPUT, "version %d of .npy is not supported", version);

    uint32_t size = 0;
    const size_t length_bytes = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    memcpy(&size, start + LENGTH_AT, length_bytes);
    if (size > MAX_HEADER_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "its header is over %d bytes", MAX_HEADER_BYTES);
    tensor->offset = LENGTH_AT + length_bytes + size;
    char *header = fc_alloc(size + 1, 1);
    status = fc_tensor_file_read(file, LENGTH_AT + length_bytes, size, header, err);
    if (status == FC_OK) status = parse_header(header, tensor, err);
    free(header);
    return status;
}

fc_status fc_npy_locate(const fc_tensor_file *file, fc_stored_tensor *tensor, fc_error *err) {
    *tensor = (fc_stored_tensor){0};
    fc_status status = read_header(file, tensor, err);
    if (status != FC_OK) return status;
    uint64_t size;
    if (!fc_stored_tensor_bytes(tensor, &size))
        return fc_fail(err, FC_ERR_INPUT, "its shape is too large");
    const uint64_t present = file->size - tensor->offset;
    if (size == present) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s: its shape needs %" PRIu64 " bytes, and it has %" PRIu64,
                   size > present ? "the file is cut short" : "more follows the array", size,
                   present);
}

fc_status fc_npy_find(const char *path, const char *name, fc_tensor_file *file,
                      fc_stored_tensor *tensor, fc_error *err) {
    (void)name;
    const fc_status status = fc_tensor_file_open(path, file, err);
    return status == FC_OK ? fc_npy_locate(file, tensor, err) : status;
}

fc_status fc_npy_read(const char *path, fc_column *value, fc_error *err) {
    fc_tensor_file file;
    fc_stored_tensor tensor;
    const size_t rows = value->rows;
    fc_status status = fc_npy_find(path, NULL, &file, &tensor, err);
    if (status == FC_OK) status = fc_stored_tensor_read(&file, &tensor, value, err);
    if (status != FC_OK) fc_column_truncate(value, rows);
    fc_tensor_file_close(&file);
    return fc_wrap(err, status, "%s", path);
}

bool fc_npy_has_dtype(fc_dtype dtype) {
    return dtype < FC_COUNT_OF(codes) && codes[dtype];
}

void fc_npy_write_header(const fc_column *tensor, size_t row, fc_buffer *out) {
    size_t rank;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    fc_buffer_append(out, MAGIC "\1\0\0\0", LENGTH_AT + sizeof(uint16_t));
    const size_t start = out->size;
    fc_buffer_printf(out, "{'descr': '<%s', 'fortran_order': False, 'shape': (",
                     codes[tensor->dtype]);
    for (size_t i = 0; i < rank; i++)
        fc_buffer_printf(out, "%" PRId64 ",", dims[i]);
    fc_buffer_append_text(out, ")}");
    fc_buffer_printf(out, "%*s\n", (int)(ALIGNMENT - 1 - out->size % ALIGNMENT), "");
    const uint16_t size = (uint16_t)(out->size - start);
    memcpy(out->data + LENGTH_AT, &size, sizeof size);
}
