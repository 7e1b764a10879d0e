#include "formats/avro/schema.h"

#include "base/memory.h"
#include "base/text.h"
#include "formats/avro/logical.h"
#include "formats/avro/schema_json.h"
#include "formats/avro/typed_tensor.h"
#include "formats/escaped_text.h"

enum { FIELDS_SHOWN = 30 };

struct fc_avro_schema {
    const fc_avro_type *root;
    json_t *json;    /* Owns the names. */
    fc_buffer types; /* fc_avro_type *, owned. A named one is here once however often it is used. */
    json_t *named;   /* From full names to positions in `types`. */
    bool has_references;
};

static const char *const kind_names[] = {
    [FC_AVRO_NULL] = "null",     [FC_AVRO_BOOLEAN] = "boolean", [FC_AVRO_INT] = "int",
    [FC_AVRO_LONG] = "long",     [FC_AVRO_FLOAT] = "float",     [FC_AVRO_DOUBLE] = "double",
    [FC_AVRO_STRING] = "string", [FC_AVRO_BYTES] = "bytes",     [FC_AVRO_FIXED] = "fixed",
    [FC_AVRO_ENUM] = "enum",     [FC_AVRO_ARRAY] = "array",     [FC_AVRO_MAP] = "map",
    [FC_AVRO_RECORD] = "record", [FC_AVRO_UNION] = "union",
};

const char *fc_avro_type_name(const fc_avro_type *type) {
    if (type->is_typed_tensor) return "tensor";
    return type->logical ? type->logical->name : kind_names[type->kind];
}

/* Among the kinds up to `last`. */
static bool find_kind(const char *name, fc_avro_kind last, fc_avro_kind *kind) {
    if (strcmp(name, "error") == 0) name = "record";
    for (*kind = FC_AVRO_NULL; *kind <= last; ++*kind)
        if (strcmp(name, kind_names[*kind]) == 0) return true;
    return false;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static fc_bytes bytes_of(const json_t *string) {
    if (!json_is_string(string)) return fc_bytes_of("");
    return (fc_bytes){(const uint8_t *)json_string_value(string), json_string_length(string)};
}

static fc_avro_type *add_type(fc_avro_schema *schema, fc_avro_kind kind) {
    fc_avro_type *type = fc_alloc(1, sizeof *type);
    type->kind = kind;
    type->takes_no_bytes = kind == FC_AVRO_NULL;
    *FC_PUSH(fc_avro_type *, &schema->types) = type;
    return type;
}

/* Where a type stands in the schema. */
typedef struct scope {
    fc_avro_schema *schema;
    const char *space; /* The enclosing namespace, which may be empty. */
    size_t depth;
} scope;

static char *full_name(const char *space, const char *name) {
    return strchr(name, '.') ? fc_strdup(name) : fc_format("%s.%s", space, name);
}

/* Names the type last added, and gives the namespace of what is inside it. The caller owns that. */
static char *define(scope around, const json_t *json) {
    const char *name = text_of(json, "name"), *space = text_of(json, "namespace");
    char *full = full_name(space ? space : around.space, name ? name : "");
    const size_t position = FC_ITEM_COUNT(fc_avro_type *, &around.schema->types) - 1;
    if (json_object_set_new_nocheck(around.schema->named, full,
                                    json_integer((json_int_t)position)) != 0)
        fc_out_of_memory("a schema", 0);
    *strrchr(full, '.') = '\0';
    return full;
}

static fc_status refer(scope around, const char *name, const fc_avro_type **out, fc_error *err) {
    const json_t *position = NULL;
    for (int attempt = 0; !position && attempt < 2; attempt++) {
        char *full = full_name(attempt ? "" : around.space, name);
        position = json_object_get(around.schema->named, full);
        free(full);
    }
    if (!position)
        return fc_fail(err, FC_ERR_INPUT, "not valid: no type is called %s",
                       fc_quote(fc_bytes_of(name)).text);
    *out = FC_ITEMS(fc_avro_type *, &around.schema->types)[json_integer_value(position)];
    around.schema->has_references = true;
    return FC_OK;
}

static void add_attributes(fc_avro_type *type, const json_t *json) {
    const char *name = text_of(json, "logicalType");
    const json_t *scale = json_object_get(json, "scale");
    type->logical = fc_avro_logical_find(name, type);
    type->is_escaped = json_object_get(json, FC_ESCAPED_KEY) != NULL;
    if (scale && name && strcmp(name, "decimal") == 0)
        type->scale = json_is_integer(scale) ? json_integer_value(scale) : INT64_MAX;
}

static fc_status lay_out(scope around, const json_t *json, const json_t *field,
                         const fc_avro_type **out, fc_error *err);

static void make_children(fc_avro_type *type, size_t count) {
    type->count = count;
    type->children = (const fc_avro_type **)fc_alloc(count, sizeof(fc_avro_type *));
}

static fc_status lay_out_union(scope around, const json_t *json, fc_avro_type *type,
                               fc_error *err) {
    make_children(type, FC_MAX(json_array_size(json), 1));
    if (json_array_size(json) == 0) type->children[0] = add_type(around.schema, FC_AVRO_NULL);
    for (size_t i = 0; i < json_array_size(json); i++) {
        const fc_status status =
            lay_out(around, json_array_get(json, i), NULL, &type->children[i], err);
        if (status != FC_OK) return status;
        if (type->children[i]->kind == FC_AVRO_UNION)
            return fc_fail(err, FC_ERR_INPUT, "not valid: a union holds a union");
    }
    return FC_OK;
}

static fc_status lay_out_fields(scope inside, const json_t *fields, fc_avro_type *record,
                                fc_error *err) {
    if (!json_is_array(fields))
        return fc_fail(err, FC_ERR_INPUT, "not valid: a record has no fields");
    make_children(record, json_array_size(fields));
    record->names = fc_alloc(record->count, sizeof *record->names);
    bool takes_no_bytes = true;
    for (size_t i = 0; i < record->count; i++) {
        const json_t *field = json_array_get(fields, i);
        record->names[i] = bytes_of(json_object_get(field, "name"));
        const fc_status status =
            lay_out(inside, json_object_get(field, "type"), field, &record->children[i], err);
        if (status != FC_OK) return status;
        takes_no_bytes &= record->children[i]->takes_no_bytes;
    }
    record->takes_no_bytes = takes_no_bytes;
    return FC_OK;
}

static fc_status lay_out_record(scope inside, const json_t *json, fc_avro_type *record,
                                fc_error *err) {
    const fc_status status = lay_out_fields(inside, json_object_get(json, "fields"), record, err);
    const json_t *version = json_object_get(json, FC_AVRO_TYPED_TENSOR_KEY);
    if (status != FC_OK || !version) return status;
    record->is_typed_tensor = true;
    return fc_avro_typed_tensor_check(record, json_integer_value(version), err);
}

static fc_status lay_out_named(scope around, const json_t *json, fc_avro_type *type,
                               fc_error *err) {
    char *space = define(around, json);
    around.space = space;
    const json_t *size = json_object_get(json, "size"), *symbols = json_object_get(json, "symbols");
    fc_status status = FC_OK;
    if (type->kind == FC_AVRO_RECORD) {
        status = lay_out_record(around, json, type, err);
    } else if (type->kind == FC_AVRO_ENUM) {
        type->count = json_array_size(symbols);
        type->names = fc_alloc(type->count, sizeof *type->names);
        for (size_t i = 0; i < type->count; i++)
            type->names[i] = bytes_of(json_array_get(symbols, i));
    } else if (json_is_integer(size) && json_integer_value(size) >= 0) {
        type->count = (size_t)json_integer_value(size);
        type->takes_no_bytes = type->count == 0;
        add_attributes(type, json);
    } else {
        status = fc_fail(err, FC_ERR_INPUT, "not valid: a fixed has no size");
    }
    free(space);
    return status;
}

/* `field` is the one that `json` is the type of, if any. Schemas written by hand often have the
 * logical type there. */
static fc_status lay_out(scope around, const json_t *json, const json_t *field,
                         const fc_avro_type **out, fc_error *err) {
    if (++around.depth > FC_AVRO_MAX_SCHEMA_DEPTH)
        return fc_fail(err, FC_ERR_INPUT, "nested more than %d deep", FC_AVRO_MAX_SCHEMA_DEPTH);
    const bool is_object = json_is_object(json);
    const json_t *inner = is_object ? json_object_get(json, "type") : json;
    if (is_object && !json_is_string(inner)) return lay_out(around, inner, NULL, out, err);
    const char *name = json_string_value(inner);
    if (!name && !json_is_array(json))
        return fc_fail(err, FC_ERR_INPUT, "not valid: a type is missing");

    fc_avro_kind kind = FC_AVRO_UNION;
    if (name && !find_kind(name, is_object ? FC_AVRO_RECORD : FC_AVRO_BYTES, &kind))
        return refer(around, name, out, err);
    fc_avro_type *type = add_type(around.schema, kind);
    *out = type;
    switch (kind) {
    case FC_AVRO_UNION: return lay_out_union(around, json, type, err);
    case FC_AVRO_FIXED:
    case FC_AVRO_ENUM:
    case FC_AVRO_RECORD: return lay_out_named(around, json, type, err);
    case FC_AVRO_ARRAY:
    case FC_AVRO_MAP:
        make_children(type, 1);
        return lay_out(around, json_object_get(json, kind == FC_AVRO_ARRAY ? "items" : "values"),
                       NULL, &type->children[0], err);
    default: add_attributes(type, is_object ? json : field); return FC_OK;
    }
}

fc_status fc_avro_schema_parse(fc_bytes json, fc_avro_schema **out, fc_error *err) {
    *out = NULL;
    if (json.size == 0) return fc_fail(err, FC_ERR_INPUT, "it has no schema");
    fc_avro_schema *schema = fc_alloc(1, sizeof *schema);
    schema->named = json_object();
    fc_status status = fc_avro_schema_json_load(json, &schema->json, err);
    if (status == FC_OK)
        status = lay_out((scope){schema, "", 0}, schema->json, NULL, &schema->root, err);
    if (status == FC_OK)
        *out = schema;
    else
        fc_avro_schema_free(schema);
    return fc_wrap(err, status, "schema");
}

void fc_avro_schema_free(fc_avro_schema *schema) {
    if (!schema) return;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_avro_type *, &schema->types); i++) {
        fc_avro_type *type = FC_ITEMS(fc_avro_type *, &schema->types)[i];
        free((void *)type->children);
        free(type->names);
        free(type);
    }
    fc_buffer_free(&schema->types);
    json_decref(schema->named);
    json_decref(schema->json);
    free(schema);
}

const fc_avro_type *fc_avro_schema_root(const fc_avro_schema *schema) {
    return schema->root;
}

fc_status fc_avro_fail_broken(const fc_avro_schema *schema, fc_error *err) {
    if (!schema->has_references)
        return fc_fail(err, FC_ERR_INPUT, "does not follow the schema: it is damaged");
    return fc_fail(err, FC_ERR_INPUT,
                   "does not follow the schema: it is damaged, or nested more than %d deep",
                   FC_AVRO_MAX_VALUE_DEPTH);
}

bool fc_avro_has_field(const fc_avro_type *record, const char *name, size_t *index) {
    for (size_t i = 0; i < record->count; i++) {
        if (!fc_bytes_equal(record->names[i], fc_bytes_of(name))) continue;
        *index = i;
        return true;
    }
    return false;
}

fc_column_names *fc_avro_field_index_new(const fc_avro_type *record) {
    return fc_column_names_new(record->names, record->count);
}

fc_status fc_avro_find_field(fc_column_names *fields, const char *name, size_t *index,
                             fc_error *err) {
    const fc_status status = fc_column_names_match(fields, name, index, err);
    if (status != FC_OK || *index != FC_NO_COLUMN) return status;
    const size_t count = fc_column_names_count(fields);
    fc_buffer names = {0};
    for (size_t i = 0; i < FC_MIN(count, FIELDS_SHOWN); i++) {
        if (i) fc_buffer_append_text(&names, ", ");
        fc_text_append_printable(&names, fc_column_names_at(fields, i));
    }
    fc_error_set(err, "the record has no field \"%s\"; it has: %s%s", name,
                 count ? fc_buffer_text(&names) : "none", count > FIELDS_SHOWN ? " and more" : "");
    fc_buffer_free(&names);
    return FC_ERR_INPUT;
}

const fc_avro_type *fc_avro_without_null(const fc_avro_type *type) {
    if (type->kind != FC_AVRO_UNION || type->count > 2) return type;
    const fc_avro_type *first = type->children[0], *last = type->children[type->count - 1];
    if (first->kind == FC_AVRO_NULL) return last;
    return last->kind == FC_AVRO_NULL || type->count == 1 ? first : type;
}

static void skip(const fc_avro_type *type, size_t depth, fc_wire *in);

static void skip_blocks(const fc_avro_type *type, size_t depth, fc_wire *in) {
    const fc_avro_type *item = type->children[0];
    for (int64_t count; (count = fc_wire_get_long(in)) != 0;) {
        if (count < 0) {
            fc_wire_get_bytes(in); /* Such a block states its size. */
        } else if (type->kind == FC_AVRO_MAP || !item->takes_no_bytes) {
            for (; count > 0 && !in->broken; count--) {
                if (type->kind == FC_AVRO_MAP) fc_wire_get_bytes(in);
                skip(item, depth + 1, in);
            }
        }
    }
}

static void skip(const fc_avro_type *type, size_t depth, fc_wire *in) {
    if (depth > FC_AVRO_MAX_VALUE_DEPTH) fc_wire_break(in);
    type = fc_avro_get_branch(type, in);
    if (type->takes_no_bytes) return;
    switch (type->kind) {
    case FC_AVRO_BOOLEAN: fc_wire_get_fixed(in, 1); break;
    case FC_AVRO_FLOAT: fc_wire_get_fixed(in, sizeof(float)); break;
    case FC_AVRO_DOUBLE: fc_wire_get_fixed(in, sizeof(double)); break;
    case FC_AVRO_FIXED: fc_wire_get_fixed(in, type->count); break;
    case FC_AVRO_STRING:
    case FC_AVRO_BYTES: fc_wire_get_bytes(in); break;
    case FC_AVRO_ARRAY:
    case FC_AVRO_MAP: skip_blocks(type, depth, in); break;
    case FC_AVRO_RECORD:
        for (size_t i = 0; i < type->count && !in->broken; i++)
            skip(type->children[i], depth + 1, in);
        break;
    default: fc_wire_get_long(in); break;
    }
}

void fc_avro_skip(const fc_avro_type *type, fc_wire *in) {
    skip(type, 0, in);
}

bool fc_avro_is_by_position(const fc_type *type) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) return false;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        if (fc_type_field_name(type, i)) return false;
    return true;
}

static char *legal_name(const char *name, size_t index) {
    static const char allowed[] = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (!name || !*name) return fc_format("_%zu", index);
    char *legal = fc_format("%s%s", *name >= '0' && *name <= '9' ? "_" : "", name);
    for (char *at = legal; *(at += strspn(at, allowed));)
        *at = '_';
    return legal;
}

char **fc_avro_field_names_new(const fc_type *type) {
    const size_t count = fc_type_child_count(type);
    char **names = fc_alloc(count + 1, sizeof *names);
    json_t *taken = json_object();
    for (size_t i = 0; i < count; i++) {
        const char *own = fc_type_field_name(type, i);
        if (own) json_object_set_new_nocheck(taken, own, json_null());
    }
    for (size_t i = 0; i < count; i++) {
        const char *own = fc_type_field_name(type, i);
        names[i] = legal_name(own, i);
        if (own && strcmp(own, names[i]) == 0) continue;
        while (json_object_get(taken, names[i])) {
            char *longer = fc_format("%s_%zu", names[i], i);
            free(names[i]);
            names[i] = longer;
        }
        json_object_set_new_nocheck(taken, names[i], json_null());
    }
    json_decref(taken);
    return names;
}

void fc_avro_field_names_free(char **names) {
    for (char **name = names; *name; name++)
        free(*name);
    free(names);
}
