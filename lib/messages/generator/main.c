/* usage: fedcast-layouts OUTPUT.c SCHEMA...
 *
 * Writes the table of messages/layouts.h from schemas/, as part of the build. A field is the member
 * of its name in the kind's struct of messages/message.h, so one that the struct lacks, or has with
 * another type, does not compile. The program is short-lived, and frees nothing. */
#include "schema.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

enum { MOST_VERSIONS = 16, MOST_TEXT_BYTES = 128 };

/* Each kind, and the member of fc_message that holds its fields. */
static const struct kind {
    const char *name, *member;
} kinds[] = {
    {"Chunk", NULL},
    {"Run", "record"},
    {"Checkpoint", "checkpoint"},
    {"Mark", "mark"},
    {"Round", "task"},
    {"Context", "task"},
    {"Task", "task"},
    {"Request", "request"},
    {"Slices", "slices"},
    {"Partial", "partial"},
    {"Notice", NULL},
    {"Output", "output"},
    {"Heartbeat", "heartbeat"},
    {"Rejection", "rejection"},
    {"Claim", "claim"},
    {"Refusal", "refusal"},
    {"DataSet", "data_set"},
    {"Changes", "changes"},
    {"SavedState", "saved_state"},
    {"ShardList", "shard_list"},
    {"Timing", "timing"},
};

/* The fields of a message that lie elsewhere in fc_message. A kind of NULL is any. */
static const struct {
    const char *kind, *field, *member;
} exceptions[] = {
    {NULL, "round", "round"},   {NULL, "shard", "shard"},     {NULL, "nonce", "nonce"},
    {"Chunk", "data", "chunk"}, {"Notice", "fault", "fault"}, {"Run", "form", "record.has_fold"},
};

/* The records that messages list, other than Payload, which walk.c knows. */
static const struct {
    const char *name, *c_type;
} items[] = {{"ClientFailure", "fc_client_failure"},
             {"Lack", "fc_lack"},
             {"Step", "fc_step_record"},
             {"ChangedPage", "fc_changed_page"},
             {"SlowCall", "fc_slow_call"}};

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct text {
    char is[MOST_TEXT_BYTES];
} text;

typedef struct field {
    const char *name;
    avro_schema_t type;
    json_t *attributes;
    const struct kind *kind; /* NULL in an item. */
} field;

static avro_schema_t resolve(avro_schema_t type) {
    return is_avro_link(type) ? avro_schema_link_target(type) : type;
}

static int field_count(schema record) {
    return (int)avro_schema_record_size(record.parsed);
}

static field field_at(schema record, int index, const struct kind *kind) {
    return (field){avro_schema_record_field_name(record.parsed, index),
                   resolve(avro_schema_record_field_get_by_index(record.parsed, index)),
                   json_array_get(json_object_get(record.source, "fields"), (size_t)index), kind};
}

static text place_of(const struct kind *kind, const char *name) {
    text place;
    if (kind && kind->member)
        snprintf(place.is, sizeof place.is, "m->%s.%s", kind->member, name);
    else
        snprintf(place.is, sizeof place.is, "m->%s", name);
    for (size_t i = 0; kind && i < COUNT_OF(exceptions); i++) {
        if ((!exceptions[i].kind || strcmp(exceptions[i].kind, kind->name) == 0) &&
            strcmp(exceptions[i].field, name) == 0)
            snprintf(place.is, sizeof place.is, "m->%s", exceptions[i].member);
    }
    return place;
}

/* The array `parts` is counted by `part_count`. */
static text count_of(field f) {
    text place = place_of(f.kind, f.name);
    size_t size = strlen(place.is);
    if (place.is[size - 1] == 's') size--;
    snprintf(place.is + size, sizeof place.is - size, "_count");
    return place;
}

static bool has_flag(field f, const char *flag) {
    return json_is_true(json_object_get(f.attributes, flag));
}

/* A bound is a number, or the name of an earlier field. */
static text bound_of(field f, const char *attribute, const char *fallback) {
    const json_t *bound = json_object_get(f.attributes, attribute);
    if (json_is_string(bound)) return place_of(f.kind, json_string_value(bound));
    text spelled;
    if (bound)
        snprintf(spelled.is, sizeof spelled.is, "%" JSON_INTEGER_FORMAT, json_integer_value(bound));
    else
        snprintf(spelled.is, sizeof spelled.is, "%s", fallback);
    return spelled;
}

static text walker_of(avro_schema_t type) {
    text walker = {"NULL"};
    if (is_avro_int64(type)) return walker;
    if (!is_avro_record(type)) die("a message may list only longs and records");
    if (strcmp(avro_schema_name(type), "Payload") == 0) return (text){"fc_walk_payload"};
    snprintf(walker.is, sizeof walker.is, "walk_%s", avro_schema_name(type));
    return walker;
}

static int symbol_count(field f) {
    return is_avro_enum(f.type) ? avro_schema_enum_number_of_symbols(f.type) : 0;
}

static void write_enum(FILE *out, field f, const char *place) {
    fprintf(out, "FC_WALK_ENUM(w, \"%s\", %s", f.name, place);
    for (int i = 0; i < symbol_count(f); i++)
        fprintf(out, ", \"%s\"", avro_schema_enum_get(f.type, i));
    fputs(");\n", out);
}

static void write_field(FILE *out, field f) {
    const text place = place_of(f.kind, f.name);
    fputs(has_flag(f, "secret") ? "    if (!w->json) " : "    ", out);
    if (f.kind && strcmp(f.name, "run") == 0) {
        fprintf(out, "fc_walk_run_id(w, m, %d);\n", has_flag(f, "may_be_empty"));
    } else if (is_avro_int64(f.type) && has_flag(f, "bits")) {
        fprintf(out, "fc_walk_bits(w, \"%s\", &%s);\n", f.name, place.is);
    } else if (is_avro_int64(f.type)) {
        fprintf(out, "fc_walk_long(w, \"%s\", &%s, %s, %s);\n", f.name, place.is,
                bound_of(f, "min", "0").is, bound_of(f, "max", "FC_MAX_COUNT").is);
    } else if (is_avro_boolean(f.type) || is_avro_double(f.type) || is_avro_string(f.type) ||
               is_avro_bytes(f.type)) {
        fprintf(out, "fc_walk_%s(w, \"%s\", &%s);\n", avro_schema_type_name(f.type), f.name,
                place.is);
    } else if (is_avro_enum(f.type)) {
        write_enum(out, f, place.is);
    } else if (is_avro_array(f.type)) {
        fprintf(out, "FC_WALK_ARRAY(w, \"%s\", %s, %s, %s);\n", f.name,
                walker_of(resolve(avro_schema_array_items(f.type))).is, place.is, count_of(f).is);
    } else {
        fprintf(out, "fc_walk_record(w, \"%s\", %s, &%s);\n", f.name, walker_of(f.type).is,
                place.is);
    }
}

static void write_fields(FILE *out, schema record, const struct kind *kind) {
    for (int i = 0; i < field_count(record); i++)
        write_field(out, field_at(record, i, kind));
    fputs("}\n\n", out);
}

/* An older layout holds a message in which all that was added since is zero or empty. */
static void write_holds(FILE *out, const struct kind *kind, int version, schema older,
                        schema newest) {
    fprintf(out, "static bool %s_%d_holds(const fc_message *m) {\n    return true", kind->name,
            version);
    for (int i = 0; i < field_count(newest); i++) {
        const field f = field_at(newest, i, kind);
        const int index = avro_schema_record_field_get_index(older.parsed, f.name);
        const text place = place_of(kind, f.name);
        if (index >= 0) {
            const int symbols = symbol_count(field_at(older, index, kind));
            if (symbols < symbol_count(f)) fprintf(out, " &&\n        %s < %d", place.is, symbols);
            continue;
        }
        const bool is_sized =
            is_avro_string(f.type) || is_avro_bytes(f.type) || is_avro_record(f.type);
        fprintf(out, " &&\n        !%s%s", is_avro_array(f.type) ? count_of(f).is : place.is,
                is_sized ? ".size" : "");
    }
    fputs(";\n}\n\n", out);
}

static void write_kind(FILE *out, json_t *files, const struct kind *kind) {
    schema versions[MOST_VERSIONS];
    int count = 0;
    while (count < MOST_VERSIONS &&
           (versions[count] = find_schema(files, kind->name, count + 1)).source)
        count++;
    if (count == 0) die("there is no schema of %s", kind->name);

    for (int i = 0; i < count; i++) {
        fprintf(out, "static void walk_%s_%d(fc_walk *w, fc_message *m) {\n", kind->name, i + 1);
        write_fields(out, versions[i], kind);
        if (i + 1 < count) write_holds(out, kind, i + 1, versions[i], versions[count - 1]);
    }
    fprintf(out, "static const fc_layout %s_layouts[] = {\n", kind->name);
    for (int i = 0; i < count; i++) {
        fprintf(out, "    {UINT64_C(0x%016" PRIx64 "), walk_%s_%d, ",
                schema_fingerprint(versions[i].parsed), kind->name, i + 1);
        if (i + 1 < count)
            fprintf(out, "%s_%d_holds},\n", kind->name, i + 1);
        else
            fputs("NULL},\n};\n\n", out);
    }
}

static void write_table(FILE *out) {
    fputs("const fc_layouts fc_layouts_by_kind[FC_MESSAGE_KIND_COUNT] = {\n", out);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = kinds[i].name;
        fputs("    [FC_MESSAGE_", out);
        for (const char *at = name; *at; at++)
            fputc(toupper(*at), out);
        fprintf(out, "] = {\"%s\", %s_layouts, FC_COUNT_OF(%s_layouts)},\n", name, name, name);
    }
    fputs("};\n", out);
}

int main(int argc, char **argv) {
    if (argc < 3) die("usage: %s OUTPUT.c SCHEMA...", argv[0]);
    json_t *files = read_schema_files(argv + 2, argc - 2);
    FILE *out = fopen(argv[1], "w");
    if (!out) die("cannot write %s", argv[1]);

    fputs("/* Written from schemas/ by lib/messages/generator. */\n"
          "#include \"messages/layouts.h\"\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        fprintf(out, "static void walk_%s(fc_walk *w, void *item) {\n    %s *m = item;\n",
                items[i].name, items[i].c_type);
        write_fields(out, find_schema(files, items[i].name, 1), NULL);
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        write_kind(out, files, &kinds[i]);
    write_table(out);
    if (fclose(out) != 0) die("cannot write %s", argv[1]);
    return 0;
}
