#include "client/inputs.h"

#include "base/text.h"
#include "client/participants.h"
#include "db/server_db.h"
#include "engine/child/paths.h"
#include "engine/registry.h"
#include "formats/value_file.h"
#include "messages/exchange.h"
#include "values/value_column.h"

#include <inttypes.h>

/* Submitting acts for the user who named the job. */
static const fc_engine_policy users_policy = {.allow_tensorflow = true, .allow_python = true};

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

static fc_status check_rounds(const fc_submission *s, fc_error *err) {
    const int64_t most = fc_most_rounds((int64_t)s->job->step_count);
    if (s->rounds < 0 || s->rounds > most)
        return fc_fail(err, FC_ERR_INPUT, "--rounds must be from 1 to %" PRId64, most);
    if (s->first_round < 0 || s->first_round > most + 1 - FC_MAX(s->rounds, 1))
        return fc_fail(err, FC_ERR_INPUT,
                       "--first-round must be at least 1, and the last round at most %" PRId64,
                       most);
    if (s->save_every < 0 || s->save_every > FC_MAX_ROUNDS)
        return fc_fail(err, FC_ERR_INPUT, "--save-every is out of range");
    const char *const flag = s->rounds > 1        ? "--rounds"
                             : s->first_round > 1 ? "--first-round"
                             : s->save_every      ? "--save-every"
                                                  : NULL;
    if (!flag || fc_job_has_rounds(s->job)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s needs a mapreduce job: a broadcast job has one round",
                   flag);
}

fc_status fc_inputs_check(const fc_submission *submission, fc_error *err) {
    const fc_submission *s = submission;
    const fc_job *job = s->job;
    if (s->run_id && fc_inputs_check_id(s->run_id, err) != FC_OK) return FC_ERR_INPUT;
    if (fc_participants_check(s, err) != FC_OK || check_rounds(s, err) != FC_OK)
        return FC_ERR_INPUT;
    if (s->shard_size < 0 || s->shard_size > FC_MAX_SHARD_SIZE)
        return fc_fail(err, FC_ERR_INPUT, "--shard-size must be from 1 to %d", FC_MAX_SHARD_SIZE);
    if (s->cohort < 0 || s->limits.client_timeout_ms < 0 || s->limits.client_timeout_ms > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "--cohort or --client-timeout is out of range");
    if (s->limits.server_timeout_ms < 0 || s->limits.server_timeout_ms > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "--server-timeout is out of range");
    if (!s->server && !s->server_path && !fc_job_shared_part(job, FC_PART_INITIALIZE) &&
        !is_empty(job->server_type))
        return fc_fail(err, FC_ERR_INPUT, "the job needs server data of the type %s: give --server",
                       fc_type_compact(job->server_type));
    if (s->client_state_path && !job->client_state_type)
        return fc_fail(err, FC_ERR_INPUT, "--client-state needs a job with client_state");
    if (!s->client_state_path && job->client_state_type &&
        !fc_job_shared_part(job, FC_PART_FIRST_CLIENT_STATE))
        return fc_fail(
            err, FC_ERR_INPUT,
            "the job's client_state has no initialize: give --client-state, with a state "
            "of the type %s for each client",
            fc_type_compact(job->client_state_type));
    if (fc_job_any_step(job, fc_step_has_lookup) && !s->db_path)
        return fc_fail(err, FC_ERR_INPUT, "the job's select has a lookup: give --db");
    if (!fc_job_any_step(job, fc_step_has_lookup) && s->db_path)
        return fc_fail(err, FC_ERR_INPUT, "--db is given, but the job has no select with a lookup");
    return FC_OK;
}

fc_program fc_inputs_program(const fc_job *job) {
    return (fc_program){.job = job, .policy = &users_policy};
}

static fc_status open_parts(fc_program *program, fc_first_opening when, fc_error *err) {
    const fc_job *job = program->job;
    for (size_t i = 0; i < job->computation_count; i++) {
        const fc_job_part *each = &job->computations[i];
        if (fc_engine_of(each->spec)->first_opening != when) continue;
        /* Exported jobs have the secure sums' three parts even if they give nothing. */
        if (when == FC_OPENS_ON_WORKERS && is_empty(fc_type_result(each->spec->type))) continue;
        fc_computation *computation;
        const fc_status status =
            fc_program_open(program, each->step, each->part, &computation, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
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
    for (size_t i = 0; status == FC_OK && i < job->computation_count; i++) {
        const fc_computation_spec *spec = job->computations[i].spec;
        if (fc_engine_of(spec)->first_opening != FC_OPENS_ON_WORKERS) continue;
        char *module;
        status = fc_hosted_find_code(spec, &users_policy, &module, err);
        free(module);
    }
    return status;
}

/* Only workers need the engine, and those that `ops/setup` equipped have the usual one. */
static void add_tensorflow(fc_program *program, const fc_job_part *part, fc_versions *versions) {
    fc_computation *graph;
    fc_error ignored;
    if (fc_program_open(program, part->step, part->part, &graph, &ignored) == FC_OK)
        fc_versions_add_all(versions, &graph->versions);
    fc_versions_add(versions, "TensorFlow", FC_USUAL_TENSORFLOW);
}

fc_status fc_inputs_add_versions(fc_program *program, fc_versions *versions, fc_error *err) {
    fc_versions_add_own(versions);
    const fc_job_part *graph = NULL;
    for (size_t i = 0; i < program->job->computation_count; i++) {
        const fc_job_part *each = &program->job->computations[i];
        if (fc_engine_of(each->spec)->first_opening == FC_OPENS_ON_WORKERS) {
            if (!graph) graph = each; /* `initialize` comes first, and is opened here anyway. */
            continue;
        }
        fc_computation *computation;
        const fc_status status =
            fc_program_open(program, each->step, each->part, &computation, err);
        if (status != FC_OK) return status;
        fc_versions_add_all(versions, &computation->versions);
    }
    if (graph) add_tensorflow(program, graph, versions);
    return FC_OK;
}

bool fc_inputs_draw_server(const fc_submission *submission) {
    return !submission->server && !submission->server_path &&
           fc_computation_draws(fc_job_shared_part(submission->job, FC_PART_INITIALIZE));
}

static fc_status initialize(const fc_submission *submission, fc_program *program, fc_column *state,
                            fc_error *err) {
    program->pulse = submission->clients.pulse;
    fc_program_set_round(program, 0, 0);
    fc_column *result = fc_program_new_result(program, FC_PART_INITIALIZE);
    fc_status status = fc_program_call(program, FC_PART_INITIALIZE, NULL, 0, result, err);
    if (status == FC_OK) fc_column_append(state, result, 0, 1);
    fc_column_give_back(result);
    fc_column_free(result);
    return status;
}

fc_status fc_inputs_read_server(const fc_submission *submission, fc_program *program,
                                fc_column *server, fc_error *err) {
    if (submission->server) {
        const fc_status status = fc_server_value_to_column(submission->server, server, err);
        return status == FC_OK ? FC_OK : fc_wrap(err, status, "the server data");
    }
    if (submission->server_path)
        return fc_value_file_read_with(submission->server_path, submission->clients.csv, server,
                                       err);
    if (fc_job_shared_part(submission->job, FC_PART_INITIALIZE))
        return initialize(submission, program, server, err);
    add_empty_row(server);
    return FC_OK;
}

static fc_status try_lookup(fc_server_db *db, const fc_step *step, int64_t *max_key,
                            fc_versions *versions, fc_error *err) {
    fc_lookup *lookup = NULL;
    fc_status status =
        fc_wrap(err, fc_lookup_open(db, step->select, &lookup, err), "select: lookup");
    if (status == FC_OK) fc_lookup_add_versions(lookup, versions);
    if (status == FC_OK && step->select->bound == FC_KEYS_UP_TO_LARGEST) {
        int32_t largest = -1;
        status = fc_lookup_max_key(lookup, &largest, err);
        *max_key = largest;
    }
    fc_lookup_close(lookup);
    return step->name ? fc_wrap(err, status, "step %s", step->name) : status;
}

fc_status fc_inputs_read_database(const fc_submission *submission, fc_db_identity *identity,
                                  fc_step_record *steps, fc_versions *versions, fc_error *err) {
    const fc_job *job = submission->job;
    fc_server_db *db = NULL;
    fc_status status =
        submission->db_path ? fc_server_db_open(submission->db_path, &db, err) : FC_OK;
    if (db) *identity = fc_server_db_identity(db);
    for (size_t i = 0; status == FC_OK && i < job->step_count; i++) {
        const fc_step *step = &job->steps[i];
        steps[i].max_key = step->select ? step->select->max_key : -1;
        if (fc_step_has_lookup(step))
            status = try_lookup(db, step, &steps[i].max_key, versions, err);
    }
    fc_server_db_close(db);
    return status;
}
