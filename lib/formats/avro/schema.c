#include "formats/avro/schema.h"

#include "base/memory.h"
#include "base/text.h"
#include "formats/avro/logical.h"

#include <avro.h>
#include <jansson.h>
#include <search.h>

struct fc_avro_schema {
    avro_schema_t parsed;
    const fc_avro_type *root;

    /* A search tree that owns every type. A named type is laid out once however often it is used,
     * or else a short schema could stand for an exponentially large one. */
    void *types;
};

static const struct {
    const char *name;
    avro_type_t parsed;
} kinds[] = {
    [FC_AVRO_NULL] = {"null", AVRO_NULL},       [FC_AVRO_BOOLEAN] = {"boolean", AVRO_BOOLEAN},
    [FC_AVRO_INT] = {"int", AVRO_INT32},        [FC_AVRO_LONG] = {"long", AVRO_INT64},
    [FC_AVRO_FLOAT] = {"float", AVRO_FLOAT},    [FC_AVRO_DOUBLE] = {"double", AVRO_DOUBLE},
    [FC_AVRO_STRING] = {"string", AVRO_STRING}, [FC_AVRO_BYTES] = {"bytes", AVRO_BYTES},
    [FC_AVRO_FIXED] = {"fixed", AVRO_FIXED},    [FC_AVRO_ENUM] = {"enum", AVRO_ENUM},
    [FC_AVRO_ARRAY] = {"array", AVRO_ARRAY},    [FC_AVRO_MAP] = {"map", AVRO_MAP},
    [FC_AVRO_RECORD] = {"record", AVRO_RECORD}, [FC_AVRO_UNION] = {"union", AVRO_UNION},
};

const char *fc_avro_type_name(const fc_avro_type *type) {
    return type->logical ? type->logical->name : kinds[type->kind].name;
}

static fc_avro_kind kind_of(avro_schema_t parsed) {
    for (size_t kind = 0; kind < FC_COUNT_OF(kinds); kind++)
        if (kinds[kind].parsed == avro_typeof(parsed)) return (fc_avro_kind)kind;
    abort();
}

static size_t count_of(avro_schema_t parsed) {
    switch (avro_typeof(parsed)) {
    case AVRO_FIXED: return (size_t)avro_schema_fixed_size(parsed);
    case AVRO_ENUM: return (size_t)avro_schema_enum_number_of_symbols(parsed);
    case AVRO_RECORD: return avro_schema_record_size(parsed);
    case AVRO_UNION: return avro_schema_union_size(parsed);
    default: return is_avro_array(parsed) || is_avro_map(parsed);
    }
}

static avro_schema_t child_of(avro_schema_t parsed, size_t index) {
    switch (avro_typeof(parsed)) {
    case AVRO_ARRAY: return avro_schema_array_items(parsed);
    case AVRO_MAP: return avro_schema_map_values(parsed);
    case AVRO_RECORD: return avro_schema_record_field_get_by_index(parsed, (int)index);
    default: return avro_schema_union_branch(parsed, (int)index);
    }
}

/* Avro C drops logical types, so the schema's JSON is walked beside what it parsed. */
static const json_t *child_json(const fc_avro_type *type, const json_t *json, size_t index) {
    if (type->kind == FC_AVRO_UNION) return json_array_get(json, index);
    if (type->kind != FC_AVRO_RECORD)
        return json_object_get(json, type->kind == FC_AVRO_ARRAY ? "items" : "values");
    /* Schemas written by hand often have the logical type on the field instead of its type. */
    const json_t *field = json_array_get(json_object_get(json, "fields"), index);
    const json_t *own = json_object_get(field, "type");
    return json_is_string(own) ? field : own;
}

static void add_logical_type(fc_avro_type *type, const json_t *json) {
    const char *name = json_string_value(json_object_get(json, "logicalType"));
    const json_t *scale = json_object_get(json, "scale");
    type->logical = fc_avro_logical_find(name, type);
    if (scale && name && strcmp(name, "decimal") == 0)
        type->scale = json_is_integer(scale) ? json_integer_value(scale) : INT64_MAX;
}

static int compare_types(const void *a, const void *b) {
    const uintptr_t left = (uintptr_t)((const fc_avro_type *)a)->identity;
    const uintptr_t right = (uintptr_t)((const fc_avro_type *)b)->identity;
    return (left > right) - (left < right);
}

static void free_type(void *type) {
    free(((fc_avro_type *)type)->children);
    free(type);
}

static fc_status lay_out(fc_avro_schema *schema, avro_schema_t parsed, const json_t *json,
                         const fc_avro_type **out, fc_error *err);

static fc_status lay_out_children(fc_avro_schema *schema, fc_avro_type *type, const json_t *json,
                                  fc_error *err) {
    const bool is_union = type->kind == FC_AVRO_UNION;
    if (is_union && type->count == 0) return fc_fail(err, FC_ERR_INPUT, "a union is empty");
    size_t deepest = 0;
    type->children = fc_alloc(type->count, sizeof *type->children);
    type->takes_no_bytes = type->kind == FC_AVRO_RECORD;
    for (size_t i = 0; i < type->count; i++) {
        fc_status status = lay_out(schema, child_of(type->parsed, i), child_json(type, json, i),
                                   &type->children[i], err);
        if (status != FC_OK) return status;
        const fc_avro_type *child = type->children[i];
        if (is_union && child->kind == FC_AVRO_UNION)
            return fc_fail(err, FC_ERR_INPUT, "a union holds a union");
        type->takes_no_bytes &= child->takes_no_bytes;
        deepest = FC_MAX(deepest, child->depth);
    }
    type->depth = deepest + 1;
    if (type->depth <= FC_AVRO_MAX_SCHEMA_DEPTH) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "nested more than %d deep", FC_AVRO_MAX_SCHEMA_DEPTH);
}

static fc_status lay_out(fc_avro_schema *schema, avro_schema_t parsed, const json_t *json,
                         const fc_avro_type **out, fc_error *err) {
    if (is_avro_link(parsed)) parsed = avro_schema_link_target(parsed);
    /* Avro C has one object for all uses of a primitive, whose logical types may differ. */
    const void *identity = is_avro_named_type(parsed) ? (const void *)parsed : json;
    fc_avro_type **known =
        tfind(&(fc_avro_type){.identity = identity}, &schema->types, compare_types);
    if (known) {
        *out = *known;
        /* A type gets its depth last, so one without is still being laid out. */
        if ((*known)->depth > 0) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT, "%s contains itself; recursive types are not supported",
                       avro_schema_name(parsed));
    }
    fc_avro_type *type = fc_alloc(1, sizeof *type);
    *type = (fc_avro_type){
        .kind = kind_of(parsed), .count = count_of(parsed), .parsed = parsed, .identity = identity};
    if (!tsearch(type, &schema->types, compare_types)) fc_out_of_memory("a schema", 0);
    *out = type;
    if (type->kind >= FC_AVRO_ARRAY) return lay_out_children(schema, type, json, err);
    add_logical_type(type, json);
    type->takes_no_bytes =
        type->kind == FC_AVRO_NULL || (type->kind == FC_AVRO_FIXED && !type->count);
    type->depth = 1;
    return FC_OK;
}

fc_status fc_avro_schema_parse(fc_bytes json, fc_avro_schema **out, fc_error *err) {
    *out = NULL;
    if (json.size == 0) return fc_fail(err, FC_ERR_INPUT, "it has no schema");
    /* Avro C parses with jansson, whose limit on nesting bounds its recursion and lay_out's. */
    avro_schema_t parsed = NULL;
    if (avro_schema_from_json_length((const char *)json.data, json.size, &parsed) != 0 || !parsed)
        return fc_fail(err, FC_ERR_INPUT, "schema: not valid: %s",
                       fc_quote(fc_bytes_of(avro_strerror())).text);
    fc_avro_schema *schema = fc_alloc(1, sizeof *schema);
    schema->parsed = parsed;
    json_t *root = json_loadb((const char *)json.data, json.size, JSON_DECODE_ANY, NULL);
    if (!root) fc_out_of_memory("a schema", 0); /* Avro C has just made the same call. */
    fc_status status = lay_out(schema, parsed, root, &schema->root, err);
    json_decref(root);
    if (status == FC_OK)
        *out = schema;
    else
        fc_avro_schema_free(schema);
    return fc_wrap(err, status, "schema");
}

void fc_avro_schema_free(fc_avro_schema *schema) {
    if (!schema) return;
    tdestroy(schema->types, free_type);
    avro_schema_decref(schema->parsed);
    free(schema);
}

const fc_avro_type *fc_avro_schema_root(const fc_avro_schema *schema) {
    return schema->root;
}

const char *fc_avro_symbol(const fc_avro_type *enumeration, size_t index) {
    return avro_schema_enum_get(enumeration->parsed, (int)index);
}

fc_status fc_avro_find_field(const fc_avro_type *record, const char *name, size_t *index,
                             fc_error *err) {
    const int found = avro_schema_record_field_get_index(record->parsed, name);
    *index = (size_t)found;
    if (found >= 0) return FC_OK;
    fc_buffer names = {0};
    for (size_t i = 0; i < record->count; i++)
        fc_buffer_printf(&names, "%s%s", i ? ", " : "",
                         avro_schema_record_field_name(record->parsed, (int)i));
    fc_error_set(err, "the record has no field \"%s\"; it has: %s", name,
                 record->count ? fc_buffer_text(&names) : "none");
    fc_buffer_free(&names);
    return FC_ERR_INPUT;
}

const fc_avro_type *fc_avro_without_null(const fc_avro_type *type) {
    if (type->kind != FC_AVRO_UNION || type->count > 2) return type;
    const fc_avro_type *first = type->children[0], *last = type->children[type->count - 1];
    if (first->kind == FC_AVRO_NULL) return last;
    return last->kind == FC_AVRO_NULL || type->count == 1 ? first : type;
}

static void skip_blocks(const fc_avro_type *type, fc_wire *in) {
    const fc_avro_type *item = type->children[0];
    for (int64_t count; (count = fc_wire_get_long(in)) != 0;) {
        if (count < 0) {
            fc_wire_get_bytes(in); /* Such a block states its size. */
        } else if (type->kind == FC_AVRO_MAP || !item->takes_no_bytes) {
            for (; count > 0 && !in->broken; count--) {
                if (type->kind == FC_AVRO_MAP) fc_wire_get_bytes(in);
                fc_avro_skip(item, in);
            }
        }
    }
}

void fc_avro_skip(const fc_avro_type *type, fc_wire *in) {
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
    case FC_AVRO_MAP: skip_blocks(type, in); break;
    case FC_AVRO_RECORD:
        for (size_t i = 0; i < type->count && !in->broken; i++)
            fc_avro_skip(type->children[i], in);
        break;
    default: fc_wire_get_long(in); break;
    }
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
