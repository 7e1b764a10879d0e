/* A job on a topic: schemas/job.avsc. */
#include "job/definition.h"
#include "job/members.h"
#include "job/privacy.h"
#include "values/wire.h"

#include <inttypes.h>

enum { ENCODING_VERSION = 1, MOST_GRAPHS = FC_MAX_STEPS * FC_PART_COUNT };

typedef struct graph_list {
    fc_bytes items[MOST_GRAPHS];
    size_t count;
} graph_list;

/* Does nothing if `text` is NULL. */
static void set_text(json_t *object, const char *key, const char *text) {
    if (text) json_object_set_new(object, key, json_string(text));
}

static json_t *queries_to_json(const fc_computation_spec *spec) {
    if (spec->query_count == 1 && !spec->queries[0].table)
        return json_string(spec->queries[0].text);
    json_t *object = json_object();
    for (size_t i = 0; i < spec->query_count; i++)
        set_text(object, spec->queries[i].table, spec->queries[i].text);
    return object;
}

/* Parts that share a bundle name the same item. */
static void set_code(json_t *object, const char *key, const fc_computation_spec *spec,
                     graph_list *graphs) {
    size_t index = 0;
    while (index < graphs->count && graphs->items[index].data != spec->graph.data)
        index++;
    if (index == graphs->count) graphs->items[graphs->count++] = fc_buffer_bytes(&spec->graph);
    json_object_set_new(object, "bundle", json_integer((json_int_t)index));
    set_text(object, key, spec->python.file);
    set_text(object, "shard_function", spec->python.shard_function);
    json_object_set_new(object, "threads", json_integer(spec->python.threads));
}

static json_t *spec_to_json(const fc_computation_spec *spec, graph_list *graphs) {
    json_t *object = json_object();
    set_text(object, "type", fc_type_compact(spec->type));
    set_text(object, "engine", fc_engine_of(spec)->name);
    const char *const *keys = fc_engine_of(spec)->keys;
    if (keys[FC_KEY_QUERIES])
        json_object_set_new(object, keys[FC_KEY_QUERIES], queries_to_json(spec));
    if (keys[FC_KEY_LIBRARY]) {
        set_text(object, keys[FC_KEY_LIBRARY], spec->library);
        json_object_set_new(object, "digest", json_sprintf("%016" PRIx64, spec->library_digest));
    }
    if (keys[FC_KEY_SYMBOL]) set_text(object, keys[FC_KEY_SYMBOL], spec->symbol);
    if (keys[FC_KEY_CODE]) set_code(object, keys[FC_KEY_CODE], spec, graphs);
    if (keys[FC_KEY_GRAPH]) {
        json_object_set_new(object, keys[FC_KEY_GRAPH], json_integer((json_int_t)graphs->count));
        graphs->items[graphs->count++] = fc_buffer_bytes(&spec->graph);
    }
    return object;
}

/* Without its computations. */
static json_t *select_to_json(const fc_select_spec *select) {
    json_t *object = json_object();
    if (select->max_key >= 0) json_object_set_new(object, "max_key", json_integer(select->max_key));
    if (!select->lookup_query && !select->lookup_table) return object;
    json_t *fallback =
        select->default_json ? json_loads(select->default_json, JSON_DECODE_ANY, NULL) : NULL;
    json_object_set_new(object, "lookup",
                        json_pack("{ss ss* ss* so*}", "type", fc_type_compact(select->slice_type),
                                  "query", select->lookup_query, "table", select->lookup_table,
                                  "default", fallback));
    return object;
}

static void set_aggregate(json_t *root, const fc_fold_spec *fold) {
    const char *name = fc_aggregate_names[fold->aggregate];
    if (fold->key_fields > 1)
        json_object_set_new(
            root, "aggregate",
            json_pack("{ss sI}", "name", name, "key_fields", (json_int_t)fold->key_fields));
    else if (fold->is_unchecked)
        json_object_set_new(root, "aggregate", json_pack("{ss sb}", "name", name, "unchecked", 1));
    else
        set_text(root, "aggregate", name);
}

/* The object that has the part's key. */
static json_t *parent_of(fc_part part, json_t *root, json_t *step) {
    json_t *select = json_object_get(step, "select");
    if (part == FC_PART_FIRST_CLIENT_STATE) return json_object_get(root, "client_state");
    if (part == FC_PART_WRITE_BACK) return json_object_get(select, "lookup");
    return fc_part_is_shared(part) ? root : fc_part_is_in_select(part) ? select : step;
}

static void add_step(const fc_step *step, json_t *root, json_t *object, graph_list *graphs) {
    const bool is_among_steps = object != root && !fc_step_is_before(step);
    if (object != root) set_text(object, "name", step->name);
    if (is_among_steps && step->every > 1)
        json_object_set_new(object, "every", json_integer(step->every));
    if (is_among_steps && step->uses_client_state)
        json_object_set_new(object, "uses_client_state", json_true());
    if (step->keeps) json_object_set_new(object, "keeps", json_true());
    if (step->fold && step->parts[FC_PART_CLIENT]) set_aggregate(object, step->fold);
    if (step->fold && step->fold->allows_non_finite_state)
        json_object_set_new(object, "allow_non_finite_state", json_true());
    if (fc_step_privacy(step))
        json_object_set_new(object, "privacy", fc_privacy_to_json(step->fold->privacy));
    if (step->select) json_object_set_new(object, "select", select_to_json(step->select));
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (!step->parts[part] || (fc_part_is_shared(part) && step != step->job->steps)) continue;
        json_object_set_new(parent_of(part, root, object), fc_part_key(fc_step_form(step), part),
                            spec_to_json(step->parts[part], graphs));
    }
}

/* A new object at the end of the array that `parent` has, or gets, under `key`. */
static json_t *add_listed(json_t *parent, const char *key) {
    if (!json_object_get(parent, key)) json_object_set_new(parent, key, json_array());
    json_t *object = json_object();
    json_array_append_new(json_object_get(parent, key), object);
    return object;
}

static json_t *job_to_json(const fc_job *job, graph_list *graphs) {
    json_t *root = json_pack("{si ss}", "format", FC_JOB_FORMAT, "form", fc_form_names[job->form]);
    set_text(root, "server_data_label", job->server_data_label);
    set_text(root, "client_data_label", job->client_data_label);
    if (job->client_state_type) json_object_set_new(root, "client_state", json_object());
    json_t *owner = root;
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (job->form == FC_FORM_STEPS && !fc_step_follows(step)) owner = add_listed(root, "steps");
        add_step(step, root, fc_step_is_before(step) ? add_listed(owner, "before") : owner, graphs);
    }
    return root;
}

void fc_job_encode(const fc_job *job, fc_buffer *out) {
    graph_list graphs = {0};
    json_t *root = job_to_json(job, &graphs);
    char *definition = json_dumps(root, JSON_COMPACT | JSON_SORT_KEYS);
    if (!definition) fc_out_of_memory("a job's definition", 0);
    fc_wire_put_long(out, ENCODING_VERSION);
    fc_wire_put_bytes(out, fc_bytes_of(definition));
    fc_wire_begin_array(out, graphs.count);
    for (size_t i = 0; i < graphs.count; i++)
        fc_wire_put_bytes(out, graphs.items[i]);
    fc_wire_end_array(out);
    free(definition);
    json_decref(root);
}

void fc_job_write_definition(const fc_job *job, fc_buffer *out) {
    graph_list graphs = {0};
    json_t *root = job_to_json(job, &graphs);
    char *definition = json_dumps(root, JSON_COMPACT);
    if (!definition) fc_out_of_memory("a job's definition", 0);
    fc_buffer_append_text(out, definition);
    free(definition);
    json_decref(root);
}

static void read_graphs(fc_wire *in, graph_list *graphs) {
    for (size_t left; (left = fc_wire_get_block(in)) > 0;) {
        for (; left > 0 && graphs->count < MOST_GRAPHS; left--)
            graphs->items[graphs->count++] = fc_wire_get_bytes(in);
        if (left > 0) fc_wire_break(in);
    }
}

fc_status fc_job_decode(fc_bytes bytes, fc_job **out, fc_error *err) {
    *out = NULL;
    fc_wire in = fc_wire_over(bytes);
    const int64_t version = fc_wire_get_long(&in);
    if (!in.broken && version != ENCODING_VERSION)
        return fc_fail(err, FC_ERR_CORRUPT,
                       "the stored job has version %" PRId64 ", but this fedcast reads only %d",
                       version, ENCODING_VERSION);
    const fc_bytes definition = fc_wire_get_bytes(&in);
    graph_list graphs = {0};
    read_graphs(&in, &graphs);
    if (!fc_wire_finished(&in)) return fc_fail(err, FC_ERR_CORRUPT, "the stored job is damaged");

    const fc_job_origin origin = {.graphs = graphs.items, .graph_count = graphs.count};
    json_t *root = NULL;
    fc_status status = fc_members_parse(definition, &root, err);
    if (status == FC_OK) status = fc_job_from_json(root, &origin, out, err);
    json_decref(root);
    return status == FC_OK ? FC_OK : fc_wrap(err, FC_ERR_CORRUPT, "the stored job");
}
