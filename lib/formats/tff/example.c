/* The messages, with their field numbers:
 *   Example  {1: Features {1: repeated {1: name, 2: Feature}}}
 *   Feature  {1: BytesList | 2: FloatList | 3: Int64List}, each of them {1: repeated value} */
#include "formats/tff/example.h"

#include "base/text.h"
#include "formats/flat_tensor.h"
#include "values/protobuf.h"
#include "values/scalar.h"

#include <inttypes.h>

enum { CONTENT = 1, ENTRY_NAME = 1, ENTRY_FEATURE = 2 };
enum { BYTES_LIST = 1, FLOAT_LIST = 2, INT64_LIST = 3 };

typedef struct feature {
    fc_bytes name;
    fc_column *column;
    bool found;
    fc_bytes message;
} feature;

struct fc_example_parser {
    fc_column *column;
    feature *features; /* Sorted by name. */
    size_t count;
    fc_buffer other_names; /* fc_bytes: the current example's remaining features. */
};

/* The next delimited field numbered CONTENT. Others are skipped, as unknown fields must be. */
static bool next_content(fc_wire *in, fc_wire *content) {
    for (fc_proto_field field; fc_proto_next_field(in, &field);) {
        *content = fc_wire_over(field.payload);
        if (field.number == CONTENT && field.wire_type == FC_PROTO_DELIMITED) return true;
    }
    return false;
}

static fc_status damaged(fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "not a valid tf.train.Example");
}

static int compare_features(const void *left, const void *right) {
    const fc_bytes a = ((const feature *)left)->name, b = ((const feature *)right)->name;
    if (a.size != b.size) return a.size < b.size ? -1 : 1;
    return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

static fc_status check_field(const char *name, const fc_type *type, fc_error *err) {
    if (!name) return fc_fail(err, FC_ERR_INPUT, "features go by name, and a field has none");
    if (fc_type_kind_of(type) == FC_TYPE_TENSOR &&
        fc_dtype_class_of(fc_type_dtype(type)) != FC_CLASS_COMPLEX) {
        const size_t rank = fc_type_rank(type);
        const bool batched =
            rank > 0 && rank != FC_UNKNOWN_RANK && fc_type_dims(type)[0] == FC_UNKNOWN_DIM;
        if (fc_flat_tensor_open_dims(type) <= (batched ? 2 : 1)) return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT, "feature %s: a flat list cannot be read as %s",
                   fc_quote(fc_bytes_of(name)).text, fc_type_compact(type));
}

fc_status fc_example_parser_new(fc_column *column, fc_example_parser **out, fc_error *err) {
    *out = NULL;
    const fc_type *type = column->type;
    if (column->kind != FC_TYPE_STRUCT && strcmp(fc_type_compact(type), "str") != 0)
        return fc_fail(err, FC_ERR_INPUT, "an example is a struct of features, or a str, not %s",
                       fc_type_compact(type));
    for (size_t i = 0; i < column->child_count; i++) {
        fc_status status = check_field(fc_type_field_name(type, i), fc_type_child(type, i), err);
        if (status != FC_OK) return status;
    }
    feature *features = fc_alloc(column->child_count, sizeof *features);
    for (size_t i = 0; i < column->child_count; i++)
        features[i] = (feature){.name = fc_bytes_of(fc_type_field_name(type, i)),
                                .column = &column->children[i]};
    qsort(features, column->child_count, sizeof *features, compare_features);
    *out = fc_alloc(1, sizeof **out);
    **out =
        (fc_example_parser){.column = column, .features = features, .count = column->child_count};
    return FC_OK;
}

void fc_example_parser_free(fc_example_parser *parser) {
    if (!parser) return;
    fc_buffer_free(&parser->other_names);
    free(parser->features);
    free(parser);
}

static feature read_entry(fc_wire *entry) {
    feature seen = {0};
    for (fc_proto_field field; fc_proto_next_field(entry, &field);) {
        if (field.wire_type != FC_PROTO_DELIMITED) continue;
        if (field.number == ENTRY_NAME) seen.name = field.payload;
        if (field.number == ENTRY_FEATURE) seen.message = field.payload;
    }
    return seen;
}

static bool note_entry(fc_example_parser *parser, fc_wire *entry) {
    const feature seen = read_entry(entry);
    feature *wanted =
        bsearch(&seen, parser->features, parser->count, sizeof seen, compare_features);
    if (wanted) {
        wanted->found = true;
        wanted->message = seen.message; /* As in any map, the last entry of a name wins. */
    } else {
        *FC_PUSH(fc_bytes, &parser->other_names) = seen.name;
    }
    return !entry->broken;
}

static bool find_features(fc_example_parser *parser, fc_bytes message) {
    parser->other_names.size = 0;
    for (size_t i = 0; i < parser->count; i++)
        parser->features[i].found = false;
    fc_wire example = fc_wire_over(message), features, entry;
    while (next_content(&example, &features)) {
        while (next_content(&features, &entry))
            if (!note_entry(parser, &entry)) return false;
        if (features.broken) return false;
    }
    return !example.broken;
}

static fc_status add_floats(fc_bytes packed, fc_column *tensor, size_t *count, fc_error *err) {
    if (packed.size % sizeof(float) != 0) return damaged(err);
    const size_t floats = packed.size / sizeof(float);
    *count += floats;
    if (tensor->dtype == FC_FLOAT32) {
        if (floats) memcpy(fc_column_add_elements(tensor, floats), packed.data, packed.size);
        return FC_OK;
    }
    for (size_t i = 0; i < floats; i++) {
        const double value = fc_scalar_to_double(FC_FLOAT32, packed.data + i * sizeof(float));
        if (!fc_scalar_from_double(tensor->dtype, value, fc_column_add_elements(tensor, 1)))
            return fc_fail(err, FC_ERR_INPUT, "%.9g does not fit %s", value,
                           fc_dtype_name(tensor->dtype));
    }
    return FC_OK;
}

static fc_status add_integers(fc_bytes packed, fc_column *tensor, size_t *count, fc_error *err) {
    for (fc_wire in = fc_wire_over(packed); in.left > 0; ++*count) {
        const int64_t value = (int64_t)fc_proto_get_varint(&in);
        if (in.broken) return damaged(err);
        if (!fc_scalar_from_int64(tensor->dtype, value, fc_column_add_elements(tensor, 1)))
            return fc_fail(err, FC_ERR_INPUT, "%" PRId64 " does not fit %s", value,
                           fc_dtype_name(tensor->dtype));
    }
    return FC_OK;
}

/* A lone number is stored just as a packed run of one. */
static fc_status add_list(const fc_proto_field *list, fc_column *tensor, size_t *count,
                          fc_error *err) {
    if ((list->number == BYTES_LIST) != (tensor->dtype == FC_STR))
        return fc_fail(err, FC_ERR_INPUT, "%s cannot be read as %s",
                       list->number == BYTES_LIST ? "a bytes_list" : "a list of numbers",
                       fc_type_compact(tensor->type));
    fc_wire in = fc_wire_over(list->payload);
    fc_status status = FC_OK;
    for (fc_proto_field field; status == FC_OK && fc_proto_next_field(&in, &field);) {
        if (field.number != CONTENT) continue;
        const bool delimited = field.wire_type == FC_PROTO_DELIMITED;
        if (list->number == FLOAT_LIST && (delimited || field.wire_type == FC_PROTO_FIXED32)) {
            status = add_floats(field.payload, tensor, count, err);
        } else if (list->number == INT64_LIST &&
                   (delimited || field.wire_type == FC_PROTO_VARINT)) {
            status = add_integers(field.payload, tensor, count, err);
        } else if (delimited) {
            fc_column_add_text(tensor, field.payload);
            ++*count;
        } else {
            status = damaged(err);
        }
    }
    return in.broken ? damaged(err) : status;
}

static fc_status add_feature(const feature *wanted, fc_error *err) {
    fc_wire in = fc_wire_over(wanted->message);
    size_t count = 0;
    for (fc_proto_field list; fc_proto_next_field(&in, &list);) {
        if (list.number < BYTES_LIST || list.number > INT64_LIST) continue;
        if (list.wire_type != FC_PROTO_DELIMITED) return damaged(err);
        fc_status status = add_list(&list, wanted->column, &count, err);
        if (status != FC_OK) return status;
    }
    return in.broken ? damaged(err) : fc_flat_tensor_end(wanted->column, count, err);
}

static fc_status fail_missing(const fc_example_parser *parser, fc_error *err) {
    const fc_bytes *others = FC_ITEMS(const fc_bytes, &parser->other_names);
    const size_t count = FC_ITEM_COUNT(fc_bytes, &parser->other_names);
    fc_buffer list = {0};
    for (size_t i = 0; i < count && list.size < sizeof err->message; i++)
        fc_buffer_printf(&list, "%s%s",
                         i ? ", " : "; not in the job's type: ", fc_quote(others[i]).text);
    fc_error_set(err, "missing%s", fc_buffer_text(&list));
    fc_buffer_free(&list);
    return FC_ERR_INPUT;
}

fc_status fc_example_parse(fc_example_parser *parser, fc_bytes example, fc_error *err) {
    if (parser->column->kind == FC_TYPE_TENSOR)
        fc_column_add_text(parser->column, example);
    else if (!find_features(parser, example))
        return damaged(err);
    for (size_t i = 0; i < parser->count; i++) {
        const feature *wanted = &parser->features[i];
        if (!wanted->found && wanted->column->optional) {
            fc_column_add_missing(wanted->column);
            continue;
        }
        fc_status status = wanted->found ? add_feature(wanted, err) : fail_missing(parser, err);
        if (status != FC_OK) return fc_wrap(err, status, "feature %s", fc_quote(wanted->name).text);
    }
    fc_column_end_row(parser->column);
    return FC_OK;
}

/* Whether the values are well formed is left to the reading proper. */
static size_t count_values(const fc_proto_field *list) {
    size_t count = 0;
    fc_wire in = fc_wire_over(list->payload);
    for (fc_proto_field field; fc_proto_next_field(&in, &field);) {
        if (field.number != CONTENT) continue;
        if (list->number == BYTES_LIST) count++;
        if (list->number == FLOAT_LIST) count += field.payload.size / sizeof(float);
        for (size_t i = 0; list->number == INT64_LIST && i < field.payload.size; i++)
            count += field.payload.data[i] < 0x80; /* The last byte of a varint. */
    }
    return count;
}

static fc_example_feature describe(const feature *entry) {
    static const fc_dtype dtypes[] = {
        [BYTES_LIST] = FC_STR, [FLOAT_LIST] = FC_FLOAT32, [INT64_LIST] = FC_INT64};
    fc_example_feature seen = {entry->name, FC_BOOL, 0};
    fc_wire in = fc_wire_over(entry->message);
    for (fc_proto_field list; fc_proto_next_field(&in, &list);) {
        if (list.number < BYTES_LIST || list.number > INT64_LIST) continue;
        seen.dtype = dtypes[list.number];
        seen.count += count_values(&list);
    }
    return seen;
}

fc_status fc_example_visit(fc_bytes example, fc_example_visitor *visit, void *context,
                           fc_error *err) {
    fc_wire in = fc_wire_over(example), features, content;
    while (next_content(&in, &features)) {
        while (next_content(&features, &content)) {
            const feature entry = read_entry(&content);
            const fc_example_feature seen = describe(&entry);
            const fc_status status = content.broken ? damaged(err) : visit(context, &seen, err);
            if (status != FC_OK) return status;
        }
        if (features.broken) return damaged(err);
    }
    return in.broken ? damaged(err) : FC_OK;
}
