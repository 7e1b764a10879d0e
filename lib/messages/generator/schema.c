#include "schema.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define NAMESPACE "fedcast"

enum { MOST_NAME_BYTES = 128 };

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

json_t *read_schema_files(char **paths, int count) {
    json_t *files = json_object();
    for (int i = 0; i < count; i++) {
        json_error_t error;
        json_t *source = json_load_file(paths[i], JSON_REJECT_DUPLICATES, &error);
        const char *space, *name;
        if (!source ||
            json_unpack_ex(source, &error, 0, "{ss ss}", "namespace", &space, "name", &name) != 0)
            die("%s: line %d: %s", paths[i], error.line, error.text);
        char full_name[MOST_NAME_BYTES];
        snprintf(full_name, sizeof full_name, "%s.%s", space, name);
        json_object_set_new(files, full_name, source);
    }
    return files;
}

/* Writes out each record of `unused` where it is first named. */
static json_t *expand(json_t *node, json_t *unused) {
    if (json_is_string(node)) {
        const char *name = json_string_value(node);
        char full_name[MOST_NAME_BYTES];
        snprintf(full_name, sizeof full_name, "%s%s", strchr(name, '.') ? "" : NAMESPACE ".", name);
        json_t *record = json_object_get(unused, full_name);
        if (!record) return node;
        json_object_del(unused, full_name);
        return expand(record, unused);
    }
    json_t *copy = json_copy(node);
    for (size_t i = 0; i < json_array_size(node); i++)
        json_array_set(copy, i, expand(json_array_get(node, i), unused));
    static const char *const nested[] = {"fields", "type", "items"};
    for (size_t i = 0; i < sizeof nested / sizeof *nested; i++) {
        json_t *inner = json_object_get(node, nested[i]);
        if (inner) json_object_set(copy, nested[i], expand(inner, unused));
    }
    return copy;
}

schema find_schema(json_t *files, const char *name, int version) {
    char full_name[MOST_NAME_BYTES];
    if (version == 1)
        snprintf(full_name, sizeof full_name, NAMESPACE ".%s", name);
    else
        snprintf(full_name, sizeof full_name, NAMESPACE ".v%d.%s", version, name);
    schema found = {.source = json_object_get(files, full_name)};
    if (!found.source) return found;
    char *text = json_dumps(expand(found.source, json_copy(files)), 0);
    if (avro_schema_from_json_length(text, strlen(text), &found.parsed) != 0)
        die("%s: %s", full_name, avro_strerror());
    free(text);
    return found;
}

static json_t *full_name_of(avro_schema_t named) {
    return json_sprintf("%s.%s", avro_schema_namespace(named), avro_schema_name(named));
}

static json_t *canonical_form(avro_schema_t type) {
    json_t *list = json_array();
    switch (avro_typeof(type)) {
    case AVRO_RECORD:
        for (int i = 0; i < (int)avro_schema_record_size(type); i++)
            json_array_append_new(
                list, json_pack("{ss so}", "name", avro_schema_record_field_name(type, i), "type",
                                canonical_form(avro_schema_record_field_get_by_index(type, i))));
        return json_pack("{so ss so}", "name", full_name_of(type), "type", "record", "fields",
                         list);
    case AVRO_ENUM:
        for (int i = 0; i < avro_schema_enum_number_of_symbols(type); i++)
            json_array_append_new(list, json_string(avro_schema_enum_get(type, i)));
        return json_pack("{so ss so}", "name", full_name_of(type), "type", "enum", "symbols", list);
    case AVRO_UNION:
        for (int i = 0; i < (int)avro_schema_union_size(type); i++)
            json_array_append_new(list, canonical_form(avro_schema_union_branch(type, i)));
        return list;
    case AVRO_ARRAY:
        return json_pack("{ss so}", "type", "array", "items",
                         canonical_form(avro_schema_array_items(type)));
    case AVRO_LINK: return full_name_of(avro_schema_link_target(type));
    case AVRO_MAP:
    case AVRO_FIXED: die("a message may hold no map and no fixed");
    default: return json_string(avro_schema_type_name(type));
    }
}

uint64_t schema_fingerprint(avro_schema_t parsed) {
    static const uint64_t empty = UINT64_C(0xC15D213AA4D7A795);
    char *text = json_dumps(canonical_form(parsed), JSON_COMPACT);
    uint64_t crc = empty;
    for (const char *at = text; *at; at++) {
        crc ^= (unsigned char)*at;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (crc & 1 ? empty : 0);
    }
    free(text);
    return crc;
}
