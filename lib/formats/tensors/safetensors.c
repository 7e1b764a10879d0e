#include "formats/tensors/safetensors.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/tensors/tensor_set.h"
#include "types/dtype.h"

#include <inttypes.h>
#include <jansson.h>

/* A file is the header's size as a uint64, the header in JSON, and then the tensors' bytes. */
#define MAX_HEADER_BYTES (32 * FC_MIB)
#define METADATA "__metadata__"
#define ROUND_KEY "fedcast.round"
#define LEDGER_KEY "fedcast.privacy"
#define STEP_KEY "fedcast.step"
enum { MAX_ELEMENT_BYTES = 8 };

static const char *const dtype_names[FC_DTYPE_COUNT] = {
    [FC_BOOL] = "BOOL",   [FC_INT8] = "I8",       [FC_INT16] = "I16",     [FC_INT32] = "I32",
    [FC_INT64] = "I64",   [FC_UINT8] = "U8",      [FC_UINT16] = "U16",    [FC_UINT32] = "U32",
    [FC_UINT64] = "U64",  [FC_FLOAT16] = "F16",   [FC_BFLOAT16] = "BF16", [FC_FLOAT32] = "F32",
    [FC_FLOAT64] = "F64", [FC_COMPLEX64] = "C64",
};

static fc_quoted quote(const char *name) {
    return fc_quote(fc_bytes_of(name));
}

static fc_status check_leaves(const fc_type *type, json_t *names, void **next, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; i < fc_type_child_count(type) && status == FC_OK; i++)
        status = check_leaves(fc_type_child(type, i), names, next, err);
    if (fc_type_kind_of(type) != FC_TYPE_TENSOR) return status;
    const char *name = json_object_iter_key(*next);
    *next = json_object_iter_next(names, *next);
    if (strcmp(name, METADATA) == 0)
        return fc_fail(err, FC_ERR_INPUT, "the tensor name %s is taken", quote(name).text);
    if (dtype_names[fc_type_dtype(type)] && !fc_type_is_optional(type)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "safetensors cannot hold %s, which is %s; use JSON",
                   quote(name).text, fc_type_compact(type));
}

/* As fc_tensor_set_name_leaves, for a value that is to be written. */
static fc_status name_leaves(const fc_type *type, json_t **names, fc_error *err) {
    const fc_status status = fc_tensor_set_name_leaves(type, names, err);
    if (status != FC_OK) return status;
    return check_leaves(type, *names, &(void *){json_object_iter(*names)}, err);
}

fc_status fc_safetensors_check(const char *path, const fc_type *type, fc_error *err) {
    json_t *names;
    fc_status status = name_leaves(type, &names, err);
    json_decref(names);
    return fc_wrap(err, status, "%s", path);
}

/* Reading. */

typedef struct header {
    fc_tensor_set set;
    fc_tensor_file file;
    uint64_t data_offset;
    json_t *metadata; /* May be NULL. */
} header;

typedef struct extent {
    const char *name;
    json_int_t begin, end;
} extent;

static int compare_extents(const void *left, const void *right) {
    const extent *a = left, *b = right;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool get_extent(json_t *entry, extent *out) {
    return json_unpack(entry, "{s:[II!]}", "data_offsets", &out->begin, &out->end) == 0 &&
           out->begin >= 0 && out->begin <= out->end;
}

/* The format demands that the tensors cover the data exactly. */
static fc_status check_coverage(const extent *sorted, size_t count, uint64_t size, fc_error *err) {
    uint64_t covered = 0;
    for (size_t i = 0; i < count; covered = (uint64_t)sorted[i++].end) {
        if ((uint64_t)sorted[i].begin < covered)
            return fc_fail(err, FC_ERR_INPUT, "the tensors %s and %s overlap",
                           quote(sorted[i - 1].name).text, quote(sorted[i].name).text);
        if ((uint64_t)sorted[i].end > size)
            return fc_fail(err, FC_ERR_INPUT, "the file is cut short: tensor %s lies past its end",
                           quote(sorted[i].name).text);
        if ((uint64_t)sorted[i].begin > covered) break;
    }
    if (covered == size) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "byte %" PRIu64 " of the data belongs to no tensor", covered);
}

static fc_status check_extents(const header *head, fc_error *err) {
    extent *extents = fc_alloc(json_object_size(head->set.entries), sizeof *extents);
    size_t count = 0;
    fc_status status = FC_OK;
    const char *name;
    json_t *entry;
    json_object_foreach(head->set.entries, name, entry) {
        extents[count].name = name;
        if (get_extent(entry, &extents[count++])) continue;
        status = fc_fail(err, FC_ERR_INPUT, "tensor %s: bad data_offsets", quote(name).text);
        break;
    }
    if (status == FC_OK) {
        qsort(extents, count, sizeof *extents, compare_extents);
        status = check_coverage(extents, count, head->file.size - head->data_offset, err);
    }
    free(extents);
    return status;
}

static fc_status read_header(header *head, fc_error *err) {
    const fc_tensor_file *file = &head->file;
    uint64_t size;
    fc_status status = fc_tensor_file_read(file, 0, sizeof size, &size, err);
    if (status != FC_OK) return status;
    if (size > MAX_HEADER_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "not a safetensors file, or its header is over %zu bytes",
                       MAX_HEADER_BYTES);
    head->data_offset = sizeof size + size;

    json_error_t problem;
    char *text = fc_alloc(size, 1);
    status = fc_tensor_file_read(file, sizeof size, size, text, err);
    if (status == FC_OK)
        head->set.entries = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    free(text);
    if (status != FC_OK) return status;
    if (!json_is_object(head->set.entries))
        return fc_fail(err, FC_ERR_INPUT, "its header is damaged: %s",
                       head->set.entries ? "not an object" : quote(problem.text).text);
    head->metadata = json_incref(json_object_get(head->set.entries, METADATA));
    json_object_del(head->set.entries, METADATA);
    return check_extents(head, err);
}

static bool get_shape(const json_t *shape, fc_stored_tensor *tensor) {
    tensor->rank = json_array_size(shape);
    if (!json_is_array(shape) || tensor->rank > FC_MAX_RANK) return false;
    for (size_t i = 0; i < tensor->rank; i++) {
        if (!json_is_integer(json_array_get(shape, i))) return false;
        tensor->dims[i] = json_integer_value(json_array_get(shape, i));
    }
    return true;
}

static fc_status describe(fc_tensor_set *set, json_t *entry, fc_tensor_file **file,
                          fc_stored_tensor *tensor, fc_error *err) {
    header *head = (header *)set;
    *file = &head->file;
    const char *name = json_string_value(json_object_get(entry, "dtype"));
    if (!name) return fc_fail(err, FC_ERR_INPUT, "has no dtype");
    size_t dtype = 0;
    while (dtype < FC_DTYPE_COUNT && (!dtype_names[dtype] || strcmp(dtype_names[dtype], name) != 0))
        dtype++;
    if (dtype == FC_DTYPE_COUNT)
        return fc_fail(err, FC_ERR_INPUT, "the dtype %s is not supported", quote(name).text);

    *tensor = (fc_stored_tensor){.dtype = (fc_dtype)dtype};
    extent place;
    uint64_t size;
    if (!get_extent(entry, &place) || !get_shape(json_object_get(entry, "shape"), tensor) ||
        !fc_stored_tensor_bytes(tensor, &size) || size != (uint64_t)(place.end - place.begin))
        return fc_fail(err, FC_ERR_INPUT, "its shape does not match its data_offsets");
    tensor->offset = head->data_offset + (uint64_t)place.begin;
    return FC_OK;
}

static void free_header(fc_tensor_set *set) {
    header *head = (header *)set;
    fc_tensor_file_close(&head->file);
    json_decref(head->metadata);
    json_decref(set->entries);
    free(head);
}

fc_status fc_safetensors_open(const char *path, fc_tensor_set **out, fc_error *err) {
    header *head = fc_alloc(1, sizeof *head);
    head->set = (fc_tensor_set){.locate = describe, .free = free_header};
    *out = &head->set;
    const fc_status status = fc_tensor_file_open(path, &head->file, err);
    return status == FC_OK ? read_header(head, err) : status;
}

fc_status fc_safetensors_find(const char *path, const char *name, fc_tensor_file *file,
                              fc_stored_tensor *tensor, fc_error *err) {
    return fc_tensor_set_find(fc_safetensors_open, path, name, file, tensor, err);
}

fc_status fc_safetensors_read(const char *path, fc_column *value, fc_error *err) {
    return fc_tensor_set_read(fc_safetensors_open, path, value, err);
}

static fc_status parse_place(const json_t *metadata, fc_state_place *place, fc_error *err) {
    const char *round = json_string_value(json_object_get(metadata, ROUND_KEY));
    const char *step = json_string_value(json_object_get(metadata, STEP_KEY));
    if (!round) return FC_OK;
    if (!*round || round[strspn(round, "0123456789")])
        return fc_fail(err, FC_ERR_INPUT, "its " ROUND_KEY " is %s, which is no round",
                       quote(round).text);
    *place = (fc_state_place){.is_known = true, .round = strtoll(round, NULL, 10)};
    if (step) snprintf(place->step, sizeof place->step, "%s", step);
    const char *ledger = json_string_value(json_object_get(metadata, LEDGER_KEY));
    if (ledger) fc_buffer_append_text(&place->ledger, ledger);
    return FC_OK;
}

fc_status fc_safetensors_read_place(const char *path, fc_state_place *place, fc_error *err) {
    fc_tensor_set *set;
    fc_status status = fc_safetensors_open(path, &set, err);
    if (status == FC_OK) status = parse_place(((const header *)set)->metadata, place, err);
    free_header(set);
    return fc_wrap(err, status, "%s", path);
}

/* Writing. */

static json_t *new_entry(const fc_column *leaf, size_t row, size_t begin, size_t end) {
    size_t rank;
    const int64_t *dims = fc_column_shape(leaf, row, &rank);
    json_t *shape = json_array();
    for (size_t i = 0; i < rank; i++)
        json_array_append_new(shape, json_integer(dims[i]));
    return json_pack("{s:s,s:o,s:[II]}", "dtype", dtype_names[leaf->dtype], "shape", shape,
                     "data_offsets", (json_int_t)begin, (json_int_t)end);
}

/* Fills in the entries of `tensors`, and lists their data in file order as fc_bytes. Wider elements
 * come first, so that a reader which maps the file finds every tensor aligned. */
static void place_leaves(const fc_column *value, size_t row, json_t *tensors, fc_buffer *pieces) {
    fc_buffer leaves = {0};
    fc_tensor_set_list_leaves(value, &leaves);
    for (size_t width = MAX_ELEMENT_BYTES, offset = 0; width > 0; width /= 2) {
        void *at = json_object_iter(tensors);
        for (size_t i = 0; i < FC_ITEM_COUNT(const fc_column *, &leaves); i++) {
            const fc_column *leaf = FC_ITEMS(const fc_column *, &leaves)[i];
            if (fc_dtype_size(leaf->dtype) == width) {
                const size_t size = fc_column_span(leaf, row).count * width;
                json_object_iter_set_new(tensors, at, new_entry(leaf, row, offset, offset + size));
                *FC_PUSH(fc_bytes, pieces) = (fc_bytes){fc_column_elements(leaf, row), size};
                offset += size;
            }
            at = json_object_iter_next(tensors, at);
        }
    }
    fc_buffer_free(&leaves);
}

static fc_status write_header(fc_draft *draft, const json_t *tensors, fc_error *err) {
    const size_t text_size = json_dumpb(tensors, NULL, 0, JSON_COMPACT);
    const uint64_t size =
        (text_size + MAX_ELEMENT_BYTES - 1) / MAX_ELEMENT_BYTES * MAX_ELEMENT_BYTES;
    uint8_t *bytes = fc_alloc(sizeof size + size, 1);
    memcpy(bytes, &size, sizeof size);
    memset(bytes + sizeof size, ' ', size);
    json_dumpb(tensors, (char *)bytes + sizeof size, size, JSON_COMPACT);
    fc_status status = fc_draft_write(draft, (fc_bytes){bytes, sizeof size + size}, err);
    free(bytes);
    return status;
}

/* Some loaders refuse a file that has metadata but no format. */
static json_t *new_metadata(const fc_state_place *place) {
    return json_pack(
        "{s:s,s:o,s:s*,s:o*}", "format", "pt", ROUND_KEY, json_sprintf("%" PRId64, place->round),
        STEP_KEY, place->step[0] ? place->step : NULL, LEDGER_KEY,
        place->ledger.size ? json_stringn((const char *)place->ledger.data, place->ledger.size)
                           : NULL);
}

fc_status fc_safetensors_write(const char *path, const fc_column *value, size_t row,
                               fc_error *err) {
    return fc_safetensors_write_placed(path, value, row, &(fc_state_place){0}, err);
}

fc_status fc_safetensors_write_placed(const char *path, const fc_column *value, size_t row,
                                      const fc_state_place *place, fc_error *err) {
    fc_draft draft = {0};
    fc_buffer pieces = {0};
    json_t *tensors;

    fc_status status = fc_wrap(err, name_leaves(value->type, &tensors, err), "%s", path);
    if (status != FC_OK) goto done;
    place_leaves(value, row, tensors, &pieces);
    if (place->is_known) json_object_set_new(tensors, METADATA, new_metadata(place));
    status = fc_draft_open(path, &draft, err);
    if (status == FC_OK) status = write_header(&draft, tensors, err);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_bytes, &pieces) && status == FC_OK; i++)
        status = fc_draft_write(&draft, FC_ITEMS(fc_bytes, &pieces)[i], err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
done:
    fc_draft_close(&draft);
    fc_buffer_free(&pieces);
    json_decref(tensors);
    return status;
}
