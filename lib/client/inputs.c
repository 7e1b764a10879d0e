#include "client/inputs.h"

#include "base/text.h"
#include "base/thread.h"
#include "client/data_set.h"
#include "client/topic_clients.h"
#include "db/server_db.h"
#include "engine/child/paths.h"
#include "engine/registry.h"
#include "formats/value_file.h"

#include <inttypes.h>

/* Submitting acts for the user who named the job. */
static const fc_engine_policy users_policy = {.allow_tensorflow = true};

static bool has_lookup(const fc_job *job) {
    return job->select && !job->parts[FC_PART_SELECT_FN];
}

/* `<>`, and structs of nothing but such. */
static bool is_empty(const fc_type *type) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) return false;
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        if (!is_empty(fc_type_child(type, i))) return false;
    }
    return true;
}

static void add_empty_row(fc_column *column) {
    for (size_t i = 0; i < column->child_count; i++)
        add_empty_row(&column->children[i]);
    fc_column_end_row(column);
}

fc_status fc_inputs_check_id(const char *run_id, fc_error *err) {
    if (fc_run_id_is_valid(fc_bytes_of(run_id))) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the run id %s must be 1 to %d letters, digits, '.', '_' or '-', and may "
                   "not begin with '.'",
                   fc_quote(fc_bytes_of(run_id)).text, FC_MAX_RUN_ID_BYTES);
}

bool fc_inputs_name_clients(const fc_submission *submission) {
    return submission->clients.path || submission->read_clients;
}

static fc_status check_clients(const fc_submission *submission, fc_error *err) {
    const fc_client_source *in = &submission->clients;
    const bool has_clients = fc_inputs_name_clients(submission);
    if (!submission->data_name)
        return has_clients ? FC_OK : fc_fail(err, FC_ERR_INPUT, "--clients or --data is required");
    if (has_clients)
        return fc_fail(err, FC_ERR_INPUT, "--data is in place of --clients: give one of them");
    const bool uses_csv = submission->server_path && fc_value_file_is_csv(submission->server_path);
    if (in->format || in->client_column || in->is_client_per_file || in->split || in->table ||
        (in->csv.count && !uses_csv))
        return fc_fail(err, FC_ERR_INPUT,
                       "a data set has been read already: --client-column and the other options "
                       "for reading clients are for `data add`");
    return fc_data_set_check_name(submission->data_name, err);
}

fc_status fc_inputs_check(const fc_submission *submission, fc_error *err) {
    const fc_submission *s = submission;
    const fc_job *job = s->job;
    if (s->run_id && fc_inputs_check_id(s->run_id, err) != FC_OK) return FC_ERR_INPUT;
    if (check_clients(s, err) != FC_OK) return FC_ERR_INPUT;
    if (fc_topic_clients_check(&s->clients, s->out_topic, err) != FC_OK) return FC_ERR_INPUT;
    if (s->rounds < 0 || s->rounds > FC_MAX_ROUNDS)
        return fc_fail(err, FC_ERR_INPUT, "--rounds must be from 1 to %" PRId64, FC_MAX_ROUNDS);
    if (s->shard_size < 0 || s->shard_size > FC_MAX_SHARD_SIZE)
        return fc_fail(err, FC_ERR_INPUT, "--shard-size must be from 1 to %d", FC_MAX_SHARD_SIZE);
    if (s->cohort < 0 || s->limits.client_timeout_ms < 0 || s->limits.client_timeout_ms > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "--cohort or --client-timeout is out of range");
    if (s->limits.server_timeout_ms < 0 || s->limits.server_timeout_ms > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "--server-timeout is out of range");
    if (s->rounds > 1 && !job->fold)
        return fc_fail(err, FC_ERR_INPUT,
                       "--rounds needs a mapreduce job: a broadcast job has one round");
    if (!s->server && !s->server_path && !job->parts[FC_PART_INITIALIZE] &&
        !is_empty(job->server_type))
        return fc_fail(err, FC_ERR_INPUT, "the job needs server data of the type %s: give --server",
                       fc_type_compact(job->server_type));
    if (has_lookup(job) && !s->db_path)
        return fc_fail(err, FC_ERR_INPUT, "the job's select has a lookup: give --db");
    if (!has_lookup(job) && s->db_path)
        return fc_fail(err, FC_ERR_INPUT, "--db is given, but the job has no select with a lookup");
    return FC_OK;
}

fc_program fc_inputs_program(const fc_job *job) {
    return (fc_program){.job = job, .policy = &users_policy};
}

typedef struct opening {
    fc_program *program;
    fc_part part;
    fc_errand errand;
} opening;

static fc_status open_part(void *context, fc_error *err) {
    const opening *self = context;
    fc_computation *computation;
    return fc_program_open_part(self->program, self->part, &computation, err);
}

/* Each has a process to start, so they are opened side by side. */
static fc_status open_parts(fc_program *program, fc_first_opening when, fc_error *err) {
    opening openings[FC_PART_COUNT] = {0};
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        const fc_computation_spec *spec = program->job->parts[part];
        if (!spec || fc_engine_of(spec)->first_opening != when) continue;
        /* Exported jobs have the secure sums' three parts even if they give nothing. */
        if (when == FC_OPENS_ON_WORKERS && is_empty(fc_type_result(spec->type))) continue;
        openings[part] = (opening){.program = program, .part = part};
        fc_errand_start(&openings[part].errand, open_part, &openings[part]);
    }
    fc_status status = FC_OK;
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        fc_error later;
        const fc_status opened =
            fc_errand_wait(&openings[part].errand, status == FC_OK ? err : &later);
        if (status == FC_OK) status = opened;
    }
    return status;
}

/* SQL was compiled with the job. Loading TensorFlow is slow, and only workers need it. */
fc_status fc_inputs_try_computations(fc_program *program, fc_error *err) {
    return open_parts(program, FC_OPENS_AT_SUBMIT, err);
}

void fc_inputs_load_graphs(fc_program *program) {
    fc_error ignored;
    open_parts(program, FC_OPENS_ON_WORKERS, &ignored);
}

fc_status fc_inputs_find_engines(const fc_job *job, fc_error *err) {
    fc_status status = FC_OK;
    for (fc_part part = 0; status == FC_OK && part < FC_PART_COUNT; part++) {
        if (!job->parts[part] ||
            fc_engine_of(job->parts[part])->first_opening != FC_OPENS_ON_WORKERS)
            continue;
        char *module;
        status = fc_hosted_find_code(job->parts[part], &users_policy, &module, err);
        free(module);
    }
    return status;
}

/* Only workers need the engine, and those that `ops/setup` equipped have the usual one. */
static void add_tensorflow(fc_program *program, fc_part part, fc_versions *versions) {
    fc_computation *graph;
    fc_error ignored;
    if (fc_program_open_part(program, part, &graph, &ignored) == FC_OK)
        fc_versions_add_all(versions, &graph->versions);
    fc_versions_add(versions, "TensorFlow", FC_USUAL_TENSORFLOW);
}

fc_status fc_inputs_add_versions(fc_program *program, fc_versions *versions, fc_error *err) {
    fc_versions_add_own(versions);
    fc_part graph = FC_PART_COUNT;
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        const fc_computation_spec *spec = program->job->parts[part];
        if (!spec) continue;
        if (fc_engine_of(spec)->first_opening == FC_OPENS_ON_WORKERS) {
            if (graph == FC_PART_COUNT || part == FC_PART_INITIALIZE) graph = part;
            continue;
        }
        fc_computation *computation;
        const fc_status status = fc_program_open_part(program, part, &computation, err);
        if (status != FC_OK) return status;
        fc_versions_add_all(versions, &computation->versions);
    }
    if (graph != FC_PART_COUNT) add_tensorflow(program, graph, versions);
    return FC_OK;
}

bool fc_inputs_draw_server(const fc_submission *submission) {
    return !submission->server && !submission->server_path &&
           fc_computation_draws(submission->job->parts[FC_PART_INITIALIZE]);
}

static fc_status initialize(const fc_submission *submission, fc_program *program, fc_column *state,
                            fc_error *err) {
    program->pulse = submission->clients.pulse;
    fc_program_set_round(program, 0);
    fc_column *result = fc_program_new_result(program, FC_PART_INITIALIZE);
    fc_status status = fc_program_call(program, FC_PART_INITIALIZE, NULL, 0, result, err);
    if (status == FC_OK) fc_column_append(state, result, 0, 1);
    fc_column_free(result);
    return status;
}

fc_status fc_inputs_read_server(const fc_submission *submission, fc_program *program,
                                fc_column *server, fc_error *err) {
    if (submission->server)
        fc_column_append(server, submission->server, 0, 1);
    else if (submission->server_path)
        return fc_value_file_read_with(submission->server_path, submission->clients.csv, server,
                                       err);
    else if (submission->job->parts[FC_PART_INITIALIZE])
        return initialize(submission, program, server, err);
    else
        add_empty_row(server);
    return FC_OK;
}

fc_status fc_inputs_read_database(const fc_submission *submission, fc_run_record *run,
                                  fc_versions *versions, fc_error *err) {
    const fc_job *job = submission->job;
    const fc_select_spec *select = job->select;
    run->max_key = select ? select->max_key : -1;
    if (!has_lookup(job)) return FC_OK;

    fc_server_db *db = NULL;
    fc_lookup *lookup = NULL;
    fc_status status = fc_server_db_open(submission->db_path, &db, err);
    if (status != FC_OK) goto done;
    run->db_digest = fc_server_db_digest(db);
    status = fc_lookup_open(db, select, &lookup, err);
    status = fc_wrap(err, status, "select: lookup");
    if (status == FC_OK) fc_lookup_add_versions(lookup, versions);
    if (status != FC_OK || select->bound != FC_KEYS_UP_TO_LARGEST) goto done;
    int32_t largest = -1;
    status = fc_lookup_max_key(lookup, &largest, err);
    run->max_key = largest;
done:
    fc_lookup_close(lookup);
    fc_server_db_close(db);
    return status;
}
