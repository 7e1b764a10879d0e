#include "formats/tensors/npz.h"

#include "base/file.h"
#include "formats/tensors/npy.h"
#include "formats/tensors/tensor_set.h"

#include <errno.h>
#include <zip.h>

enum { FIRST_DOS_DATE = 1 << 5 | 1 }; /* As np.savez has it, so equal values give equal files. */

static fc_status check_leaves(const fc_type *type, fc_error *err) {
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        if (check_leaves(fc_type_child(type, i), err) != FC_OK) return FC_ERR_INPUT;
    }
    if (fc_type_kind_of(type) != FC_TYPE_TENSOR ||
        (fc_npy_has_dtype(fc_type_dtype(type)) && !fc_type_is_optional(type)))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "a .npz file cannot hold %s; use safetensors or JSON",
                   fc_type_compact(type));
}

/* As fc_tensor_set_name_leaves, for a value that is to be written. */
static fc_status name_leaves(const fc_type *type, json_t **names, fc_error *err) {
    const fc_status status = fc_tensor_set_name_leaves(type, names, err);
    if (status != FC_OK) return status;
    if (json_object_size(*names) > 0) return check_leaves(type, err);
    return fc_fail(err, FC_ERR_INPUT, "the state has no tensor for a .npz file; use JSON");
}

fc_status fc_npz_check(const char *path, const fc_type *type, fc_error *err) {
    json_t *names;
    const fc_status status = name_leaves(type, &names, err);
    json_decref(names);
    return fc_wrap(err, status, "%s", path);
}

typedef struct destination {
    FILE *stream;
    zip_error_t error;
} destination;

static zip_int64_t fail_to_write(destination *to) {
    zip_error_set(&to->error, ZIP_ER_WRITE, errno);
    return -1;
}

/* An archive that is empty at first, and is written to a draft. */
static zip_int64_t serve(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    destination *to = context;
    const zip_source_args_seek_t *seek = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&to->error, data, size);
    case ZIP_SOURCE_WRITE:
        return fwrite(data, 1, size, to->stream) == size ? (zip_int64_t)size : fail_to_write(to);
    case ZIP_SOURCE_SEEK_WRITE:
        return fseeko(to->stream, seek->offset, seek->whence) == 0 ? 0 : fail_to_write(to);
    case ZIP_SOURCE_TELL_WRITE:
        return ftello(to->stream) >= 0 ? ftello(to->stream) : fail_to_write(to);
    default: return 0;
    }
}

/* `header` and the leaf are read when the archive is closed. */
static bool add_member(zip_t *zip, const char *name, const fc_column *leaf, size_t row,
                       fc_buffer *header) {
    fc_npy_write_header(leaf, row, header);
    const zip_buffer_fragment_t parts[] = {{header->data, header->size},
                                           {(zip_uint8_t *)fc_column_elements(leaf, row),
                                            fc_column_span(leaf, row).count * leaf->element_size}};
    zip_source_t *source = zip_source_buffer_fragment(zip, parts, FC_COUNT_OF(parts), 0);
    char *file = fc_format("%s.npy", name);
    const zip_int64_t index = source ? zip_file_add(zip, file, source, ZIP_FL_ENC_UTF_8) : -1;
    free(file);
    if (index < 0) zip_source_free(source);
    return index >= 0 && zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(zip, (zip_uint64_t)index, 0, FIRST_DOS_DATE, 0) == 0;
}

static fc_status write_members(zip_t *zip, const fc_column *value, size_t row, json_t *names,
                               fc_error *err) {
    fc_buffer leaves = {0};
    fc_tensor_set_list_leaves(value, &leaves);
    const size_t count = json_object_size(names);
    fc_buffer *headers = fc_alloc(count, sizeof *headers);
    bool is_sound = true;
    void *at = json_object_iter(names);
    for (size_t i = 0; is_sound && i < count; i++, at = json_object_iter_next(names, at))
        is_sound = add_member(zip, json_object_iter_key(at),
                              FC_ITEMS(const fc_column *, &leaves)[i], row, &headers[i]);
    fc_status status = FC_OK;
    if (!is_sound || zip_close(zip) != 0) {
        status = fc_fail(err, FC_ERR_SYSTEM, "cannot be written: %s", zip_strerror(zip));
        zip_discard(zip);
    }
    for (size_t i = 0; i < count; i++)
        fc_buffer_free(&headers[i]);
    free(headers);
    fc_buffer_free(&leaves);
    return status;
}

static fc_status write_archive(FILE *stream, const fc_column *value, size_t row, json_t *names,
                               fc_error *err) {
    destination to = {.stream = stream};
    zip_error_init(&to.error);
    zip_source_t *source = zip_source_function_create(serve, &to, &to.error);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_TRUNCATE, &to.error) : NULL;
    if (!zip) fc_out_of_memory("a .npz file", 0);
    const fc_status status = write_members(zip, value, row, names, err);
    zip_error_fini(&to.error);
    return status;
}

fc_status fc_npz_write(const char *path, const fc_column *value, size_t row, fc_error *err) {
    fc_draft draft = {0};
    json_t *names;
    fc_status status = fc_wrap(err, name_leaves(value->type, &names, err), "%s", path);
    if (status != FC_OK) goto done;
    status = fc_draft_open(path, &draft, err);
    if (status != FC_OK) goto done;
    status = fc_wrap(err, write_archive(draft.stream, value, row, names, err), "%s", path);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
done:
    fc_draft_close(&draft);
    json_decref(names);
    return status;
}
