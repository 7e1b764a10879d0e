/* Reads one computation of a definition, and the files that it names. */
#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "job/code.h"
#include "job/members.h"

#include <limits.h>
#include <sys/stat.h>

enum { DIGEST_DIGITS = 16 };

char *fc_job_resolve(const fc_job_origin *origin, const char *path) {
    return path[0] == '/' ? fc_strdup(path) : fc_format("%s/%s", origin->folder, path);
}

static fc_status read_sql_file(const fc_job_origin *origin, const char *name, char **out,
                               fc_error *err) {
    char *path = fc_job_resolve(origin, name);
    fc_buffer text = {0};
    fc_status status = fc_file_read(path, FC_MAX_JOB_TEXT, &text, err);
    if (status == FC_OK &&
        (strlen(fc_buffer_text(&text)) != text.size || !fc_text_is_utf8(fc_buffer_bytes(&text))))
        status = fc_fail(err, FC_ERR_INPUT, "%s is not UTF-8 text", path);
    const char *start = fc_buffer_text(&text);
    if (status == FC_OK) *out = fc_strdup(start + fc_text_bom_size(start));
    fc_buffer_free(&text);
    free(path);
    return status;
}

typedef struct query_reader {
    const char *key;            /* "query" or "file" */
    const fc_job_origin *files; /* NULL if the strings are the queries themselves. */
    fc_buffer queries;          /* fc_sql_query */
} query_reader;

/* An object has a member for each field, so nested objects spell the table "outer_inner". */
static fc_status add_queries(query_reader *reader, const char *table, json_t *value, size_t depth,
                             fc_error *err) {
    if (json_is_string(value)) {
        fc_sql_query *query = FC_PUSH(fc_sql_query, &reader->queries);
        *query = (fc_sql_query){.table = table ? fc_strdup(table) : NULL};
        const char *text = json_string_value(value);
        if (reader->files) {
            query->file = fc_strdup(text);
            return read_sql_file(reader->files, text, &query->text, err);
        }
        query->text = fc_strdup(text);
        return FC_OK;
    }
    if (!json_is_object(value) || depth > FC_MAX_TYPE_DEPTH)
        return fc_fail(err, FC_ERR_INPUT,
                       "\"%s\" must be a string, or an object with a string for each field",
                       reader->key);
    fc_status status = FC_OK;
    for (void *at = json_object_iter(value); status == FC_OK && at;
         at = json_object_iter_next(value, at)) {
        const char *field = json_object_iter_key(at);
        char *inner = table ? fc_format("%s_%s", table, field) : fc_strdup(field);
        if (table && strlen(inner) > FC_MAX_NESTED_TABLE_NAME)
            status =
                fc_fail(err, FC_ERR_INPUT, "a nested table's name may be at most %d bytes long",
                        FC_MAX_NESTED_TABLE_NAME);
        else
            status = add_queries(reader, inner, json_object_iter_value(at), depth + 1, err);
        free(inner);
    }
    return status;
}

static int compare_tables(const void *a, const void *b) {
    return strcmp(((const fc_sql_query *)a)->table, ((const fc_sql_query *)b)->table);
}

/* Sorted, so that a job behaves the same before and after it has travelled. */
static fc_status sort_queries(fc_computation_spec *spec, fc_error *err) {
    if (spec->query_count < 2) return FC_OK;
    qsort(spec->queries, spec->query_count, sizeof *spec->queries, compare_tables);
    for (size_t i = 1; i < spec->query_count; i++) {
        if (compare_tables(&spec->queries[i - 1], &spec->queries[i]) == 0)
            return fc_fail(err, FC_ERR_INPUT, "the table %s has two queries",
                           fc_quote(fc_bytes_of(spec->queries[i].table)).text);
    }
    return FC_OK;
}

static fc_status read_queries(json_t *object, const char *key, const fc_job_origin *origin,
                              fc_computation_spec *spec, fc_error *err) {
    json_t *query = json_object_get(object, key);
    json_t *file = json_object_get(object, "file");
    if (!query == !file) return fc_fail(err, FC_ERR_INPUT, "give either \"%s\" or \"file\"", key);
    if (file && !origin->folder)
        return fc_fail(err, FC_ERR_INPUT, "a job from a topic may not name a file");

    query_reader reader = {.key = file ? "file" : key, .files = file ? origin : NULL};
    const fc_status status = add_queries(&reader, NULL, file ? file : query, 0, err);
    spec->queries = FC_ITEMS(fc_sql_query, &reader.queries);
    spec->query_count = FC_ITEM_COUNT(fc_sql_query, &reader.queries);
    return status == FC_OK ? sort_queries(spec, err) : status;
}

static fc_status find_library(const fc_job_origin *origin, const char *library,
                              fc_computation_spec *spec, fc_error *err) {
    spec->library = fc_strdup(basename(library));
    char *path = fc_job_resolve(origin, library);
    spec->library_path = realpath(path, NULL);
    struct stat info;
    fc_status status;
    if (!spec->library_path || stat(spec->library_path, &info) != 0)
        status = fc_fail_errno(err, FC_ERR_INPUT, "cannot find the library %s", path);
    else if (!S_ISREG(info.st_mode))
        status = fc_fail(err, FC_ERR_INPUT, "the library %s is not a file", path);
    else
        status = fc_digest_file(spec->library_path, &spec->library_digest, err);
    free(path);
    return status;
}

/* A worker joins this name to its plugin folders, so it must not lead out of them. */
static fc_status name_library(json_t *object, const char *library, fc_computation_spec *spec,
                              fc_error *err) {
    if (strchr(library, '/') || strcmp(library, ".") == 0 || strcmp(library, "..") == 0 ||
        strlen(library) > NAME_MAX)
        return fc_fail(err, FC_ERR_INPUT, "the library %s is not a plain file name",
                       fc_quote(fc_bytes_of(library)).text);
    spec->library = fc_strdup(library);
    const char *digest;
    const fc_status status = fc_member_text(object, "digest", &digest, err);
    if (status != FC_OK) return status;
    if (strspn(digest, "0123456789abcdef") != DIGEST_DIGITS || digest[DIGEST_DIGITS])
        return fc_fail(err, FC_ERR_INPUT, "\"digest\" must be %d hexadecimal digits",
                       DIGEST_DIGITS);
    spec->library_digest = strtoull(digest, NULL, 16);
    return FC_OK;
}

static fc_status read_library(json_t *object, const char *key, const fc_job_origin *origin,
                              fc_computation_spec *spec, fc_error *err) {
    const char *library;
    const fc_status status = fc_member_text(object, key, &library, err);
    if (status != FC_OK) return status;
    return origin->folder ? find_library(origin, library, spec, err)
                          : name_library(object, library, spec, err);
}

static fc_status read_symbol(json_t *object, const char *key, const fc_job_origin *origin,
                             fc_computation_spec *spec, fc_error *err) {
    (void)origin;
    const char *symbol;
    const fc_status status = fc_member_text(object, key, &symbol, err);
    if (status == FC_OK) spec->symbol = fc_strdup(symbol);
    return status;
}

fc_status fc_job_find_graph(json_t *object, const char *key, const fc_job_origin *origin,
                            fc_bytes *graph, fc_error *err) {
    const json_t *member = json_object_get(object, key);
    const size_t index = (size_t)json_integer_value(member);
    const bool is_known = json_is_integer(member) && index < origin->graph_count;
    *graph = is_known ? origin->graphs[index] : (fc_bytes){0};
    if (is_known) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "\"%s\" must be the index of one of the graphs", key);
}

static fc_status read_graph(json_t *object, const char *key, const fc_job_origin *origin,
                            fc_computation_spec *spec, fc_error *err) {
    if (!origin->folder) {
        fc_bytes graph;
        const fc_status status = fc_job_find_graph(object, key, origin, &graph, err);
        if (status == FC_OK) fc_buffer_append(&spec->graph, graph.data, graph.size);
        return status;
    }
    const char *name;
    fc_status status = fc_member_text(object, key, &name, err);
    if (status != FC_OK) return status;
    char *path = fc_job_resolve(origin, name);
    status = fc_file_read(path, FC_MAX_GRAPH_BYTES, &spec->graph, err);
    free(path);
    return status;
}

static fc_status read_signature(json_t *object, fc_computation_spec *spec, fc_error *err) {
    fc_status status = fc_member_type(object, &spec->type, err);
    if (status != FC_OK) return status;
    status = fc_type_check_kind(spec->type, FC_TYPE_FUNCTION, err);
    for (size_t i = 0; status == FC_OK && i < fc_type_child_count(spec->type); i++)
        status = fc_column_check_server_type(fc_type_child(spec->type, i), err);
    if (status == FC_OK) status = fc_computation_check_type(spec, err);
    return fc_wrap(err, status, "type");
}

/* `object` may have only the keys of these engines. */
static fc_status check_keys(json_t *object, const fc_engine *const *engines, size_t engine_count,
                            bool has_travelled, fc_error *err) {
    const char *keys[3 + FC_ENGINE_COUNT * (FC_KEY_KIND_COUNT + 3)] = {"type", "engine"};
    size_t count = 2;
    for (size_t i = 0; i < engine_count; i++) {
        for (fc_key_kind kind = 0; kind < FC_KEY_KIND_COUNT; kind++) {
            if (!engines[i]->keys[kind]) continue;
            keys[count++] = engines[i]->keys[kind];
            if (kind == FC_KEY_QUERIES) keys[count++] = "file";
            if (kind == FC_KEY_LIBRARY && has_travelled) keys[count++] = "digest";
            if (kind != FC_KEY_CODE) continue;
            keys[count++] = "shard_function";
            keys[count++] = "threads";
            keys[count++] = has_travelled ? "bundle" : "include";
        }
    }
    return fc_members_check(object, keys, count, err);
}

static fc_status read_engine(json_t *object, fc_computation_spec *spec, fc_error *err) {
    /* If "engine" is itself mistyped, say so instead of calling it missing. */
    fc_status status = json_object_get(object, "engine")
                           ? FC_OK
                           : check_keys(object, fc_engines, FC_ENGINE_COUNT, false, err);
    if (status != FC_OK) return status;
    const char *names[FC_ENGINE_COUNT];
    for (size_t i = 0; i < FC_ENGINE_COUNT; i++)
        names[i] = fc_engines[i]->name;
    size_t index;
    status = fc_member_choice(object, "engine", names, FC_ENGINE_COUNT, &index, err);
    if (status == FC_OK) spec->engine = (fc_engine_kind)index;
    return status;
}

fc_status fc_spec_from_json(json_t *object, const fc_job_origin *origin, fc_computation_spec *spec,
                            fc_error *err) {
    /* A missing symbol is told before any file is looked for. */
    static const struct {
        fc_key_kind kind;
        fc_status (*read)(json_t *object, const char *key, const fc_job_origin *origin,
                          fc_computation_spec *spec, fc_error *err);
    } readers[FC_KEY_KIND_COUNT] = {
        {FC_KEY_SYMBOL, read_symbol},     {FC_KEY_QUERIES, read_queries},
        {FC_KEY_LIBRARY, read_library},   {FC_KEY_GRAPH, read_graph},
        {FC_KEY_CODE, fc_code_from_json},
    };
    fc_status status = read_engine(object, spec, err);
    if (status != FC_OK) return status;
    const fc_engine *engine = fc_engine_of(spec);
    status = check_keys(object, &engine, 1, !origin->folder, err);
    for (size_t i = 0; status == FC_OK && i < FC_COUNT_OF(readers); i++) {
        const char *key = engine->keys[readers[i].kind];
        if (key) status = readers[i].read(object, key, origin, spec, err);
    }
    return status == FC_OK ? read_signature(object, spec, err) : status;
}
