#include "formats/tensors/tensor_set.h"

#include "base/headroom.h"
#include "base/text.h"
#include "types/brief.h"

#define LONE_TENSOR "value"
enum { NAMES_SHOWN = 8 };

static fc_quoted quote(const char *name) {
    return fc_quote(fc_bytes_of(name));
}

static fc_status add_leaf_name(const fc_type *type, const char *name, json_t *names,
                               fc_error *err) {
    if (fc_type_kind_of(type) != FC_TYPE_TENSOR || fc_type_dtype(type) == FC_STR)
        return fc_fail(err, FC_ERR_INPUT, "a file of tensors cannot hold %s, which is %s; use JSON",
                       quote(name).text, fc_type_brief(type).text);
    if (json_object_get(names, name) || json_object_set_new(names, name, json_null()) != 0)
        return fc_fail(err, FC_ERR_INPUT, "the tensor name %s is taken", quote(name).text);
    return FC_OK;
}

static fc_status add_leaf_names(const fc_type *type, const char *path, json_t *names,
                                fc_error *err) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT)
        return add_leaf_name(type, path ? path : LONE_TENSOR, names, err);
    fc_status status = FC_OK;
    for (size_t i = 0; i < fc_type_child_count(type) && status == FC_OK; i++) {
        const char *field = fc_type_field_name(type, i), *outer = path ? path : "";
        char *inner = field ? fc_format("%s%s%s", outer, path ? "." : "", field)
                            : fc_format("%s%s%zu", outer, path ? "." : "", i);
        status = add_leaf_names(fc_type_child(type, i), inner, names, err);
        free(inner);
    }
    return status;
}

fc_status fc_tensor_set_name_leaves(const fc_type *type, json_t **names, fc_error *err) {
    *names = json_object();
    return add_leaf_names(type, NULL, *names, err);
}

void fc_tensor_set_list_leaves(const fc_column *value, fc_buffer *leaves) {
    if (value->kind == FC_TYPE_TENSOR) *FC_PUSH(const fc_column *, leaves) = value;
    for (size_t i = 0; i < value->child_count; i++)
        fc_tensor_set_list_leaves(&value->children[i], leaves);
}

static fc_status fail_missing(const fc_tensor_set *set, const char *wanted, fc_error *err) {
    const size_t count = json_object_size(set->entries);
    fc_buffer list = {0};
    void *at = json_object_iter(set->entries);
    for (size_t i = 0; at && i < NAMES_SHOWN; i++, at = json_object_iter_next(set->entries, at))
        fc_buffer_printf(&list, "%s%s", i ? ", " : "", quote(json_object_iter_key(at)).text);
    if (at) fc_buffer_printf(&list, " and %zu more", count - NAMES_SHOWN);
    const char *names = count ? fc_buffer_text(&list) : "none";
    if (wanted)
        fc_error_set(err, "no tensor is called %s; it has: %s", quote(wanted).text, names);
    else
        fc_error_set(err, "name the tensor to read; it has: %s", names);
    fc_buffer_free(&list);
    return FC_ERR_INPUT;
}

/* The name of the only tensor, or NULL. */
static const char *only_name(const fc_tensor_set *set) {
    if (json_object_size(set->entries) != 1) return NULL;
    return json_object_iter_key(json_object_iter(set->entries));
}

static json_t *find_entry(const fc_tensor_set *set, const char *name) {
    json_t *entry = json_object_get(set->entries, name);
    if (entry || !set->number_prefix || name[strspn(name, "0123456789")]) return entry;
    char *longer = fc_format("%s%s", set->number_prefix, name);
    entry = json_object_get(set->entries, longer);
    free(longer);
    return entry;
}

fc_status fc_tensor_set_locate(fc_tensor_set *set, const char *name, fc_tensor_file **file,
                               fc_stored_tensor *tensor, fc_error *err) {
    if (!name) name = only_name(set);
    json_t *entry = name ? find_entry(set, name) : NULL;
    if (!entry) return fail_missing(set, name, err);
    return fc_wrap(err, set->locate(set, entry, file, tensor, err), "tensor %s", quote(name).text);
}

fc_status fc_tensor_set_find(fc_tensor_set_opener *open, const char *path, const char *name,
                             fc_tensor_file *file, fc_stored_tensor *tensor, fc_error *err) {
    fc_tensor_set *set = NULL;
    fc_tensor_file *holder = NULL;
    *file = (fc_tensor_file){0};
    fc_status status = open(path, &set, err);
    if (status == FC_OK) status = fc_tensor_set_locate(set, name, &holder, tensor, err);
    if (status == FC_OK && holder) {
        *file = *holder;
        *holder = (fc_tensor_file){0};
    }
    if (set) set->free(set);
    return status;
}

/* A tensor past its own limit is left to be refused for that. */
static fc_status check_room(fc_tensor_set *set, const fc_stored_tensor *tensor, fc_dtype dtype,
                            fc_error *err) {
    fc_stored_tensor widened = *tensor;
    widened.dtype = dtype;
    uint64_t size;
    if (!fc_stored_tensor_bytes(&widened, &size) || size > FC_MAX_VALUE_BYTES) return FC_OK;
    set->bytes_read += size;
    if (set->bytes_read > FC_MAX_SERVER_VALUE_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "with it the value passes the limit of %zu GiB",
                       FC_MAX_SERVER_VALUE_BYTES / FC_GIB);
    if (size < FC_SMALL_BYTES || size <= fc_headroom()) return FC_OK;
    return fc_fail(err, FC_ERR_SYSTEM,
                   "with it the value takes %zu MiB, which is more memory than is left",
                   set->bytes_read / FC_MIB);
}

static fc_status read_tensor(fc_tensor_set *set, const char *name, fc_column *column,
                             fc_error *err) {
    fc_tensor_file *file = NULL;
    fc_stored_tensor tensor;
    fc_status status = fc_tensor_set_locate(set, name, &file, &tensor, err);
    if (status != FC_OK) return status;
    status = check_room(set, &tensor, column->dtype, err);
    if (status == FC_OK) status = fc_stored_tensor_read(file, &tensor, column, err);
    return fc_wrap(err, status, "tensor %s", quote(name).text);
}

/* *next walks `names` in step with the leaves. */
static fc_status read_leaves(fc_tensor_set *set, json_t *names, void **next, fc_column *column,
                             fc_error *err) {
    if (column->kind == FC_TYPE_TENSOR) {
        const char *name = json_object_iter_key(*next);
        *next = json_object_iter_next(names, *next);
        return read_tensor(set, name, column, err);
    }
    fc_status status = FC_OK;
    for (size_t i = 0; i < column->child_count && status == FC_OK; i++)
        status = read_leaves(set, names, next, &column->children[i], err);
    if (status == FC_OK) fc_column_end_row(column);
    return status;
}

fc_status fc_tensor_set_read(fc_tensor_set_opener *open, const char *path, fc_column *value,
                             fc_error *err) {
    const size_t rows = value->rows;
    fc_tensor_set *set = NULL;
    json_t *names;

    fc_status status = fc_tensor_set_name_leaves(value->type, &names, err);
    if (status == FC_OK) status = open(path, &set, err);
    if (status != FC_OK) goto done;
    const char *only = only_name(set);
    if (value->kind == FC_TYPE_TENSOR && only)
        status = read_tensor(set, only, value, err);
    else
        status = read_leaves(set, names, &(void *){json_object_iter(names)}, value, err);
    if (status != FC_OK) fc_column_truncate(value, rows);
done:
    if (set) set->free(set);
    json_decref(names);
    return fc_wrap(err, status, "%s", path);
}
