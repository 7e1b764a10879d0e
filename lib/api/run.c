/* fedcast/run.h: a run's inputs and options. */
#include "api/run.h"

#include "api/texts.h"
#include "client/defaults.h"
#include "client/participants.h"
#include "values/value_column.h"

fc_run *fc_run_new(const fc_job *job) {
    fc_run *run = fc_alloc(1, sizeof *run);
    run->submission = fc_default_submission(job);
    if (job)
        run->clients = fc_clients_of_checked_type(fc_participants_shared_type(&run->submission));
    return run;
}

void fc_run_free(fc_run *run) {
    if (!run) return;
    fc_texts_free(&run->texts);
    fc_queue_choice_free(&run->queue);
    fc_value_free(run->own_server);
    fc_clients_free(run->clients);
    fc_step_sources_free(&run->step_sources);
    fc_value_free(run->final_state);
    fc_buffer_free(&run->final_ledger);
    fc_failed_run_clear(&run->failed);
    free(run);
}

static void replace_server(fc_run *run, const fc_value *server, fc_value *own) {
    fc_value_free(run->own_server);
    run->own_server = own;
    run->submission.server = server;
}

void fc_run_set_server_file(fc_run *run, const char *path) {
    replace_server(run, NULL, NULL);
    run->submission.server_path = fc_texts_keep(&run->texts, path);
}

fc_status fc_run_set_server(fc_run *run, const fc_value *value, fc_error *err) {
    fc_column *column = fc_column_new(run->submission.job->server_type);
    fc_value *copy = NULL;
    fc_status status = fc_value_to_column(value, column, err);
    if (status == FC_OK) status = fc_value_from_column(column, 0, &copy, err);
    fc_column_free(column);
    if (status != FC_OK) return fc_wrap(err, status, "the server data");
    replace_server(run, copy, copy);
    return FC_OK;
}

fc_status fc_run_lend_server(fc_run *run, const fc_value *value, fc_error *err) {
    const fc_status status =
        fc_type_check_assignable(run->submission.job->server_type, fc_value_type(value), err);
    if (status != FC_OK) return fc_wrap(err, status, "the server data");
    replace_server(run, value, NULL);
    return FC_OK;
}

void fc_run_set_clients_file(fc_run *run, const char *path, const char *client_column) {
    fc_texts_free(&run->clients->paths);
    fc_clients_add_file(run->clients, path);
    fc_clients_set_column(run->clients, client_column);
}

fc_status fc_run_add_client(fc_run *run, const char *client_id, const fc_value *data,
                            fc_error *err) {
    return fc_clients_add(run->clients, client_id, data, err);
}

fc_clients *fc_run_clients(fc_run *run) {
    return run->clients;
}

void fc_run_set_data(fc_run *run, const char *name) {
    run->submission.data_name = fc_texts_keep(&run->texts, name);
}

/* Which steps share the run's clients decides their type. A failure leaves the step as it was. */
static fc_status change_step(fc_run *run, size_t step, fc_own_clients changed, fc_error *err) {
    fc_own_clients *own = &run->step_sources.steps[step];
    const fc_own_clients before = *own;
    *own = changed;
    fc_submission trial = run->submission;
    fc_status status = fc_step_sources_give(&run->step_sources, &trial, err);
    const fc_type *shared = status == FC_OK ? fc_participants_shared_type(&trial) : NULL;
    if (shared && !fc_clients_change_type(run->clients, shared))
        status = fc_fail(err, FC_ERR_INPUT,
                         "the other steps take %s: give steps their own clients before adding "
                         "those that the rest share",
                         fc_type_compact(shared));
    if (status != FC_OK) *own = before;
    return status;
}

fc_status fc_run_step_clients(fc_run *run, const char *step, fc_clients **out, fc_error *err) {
    const fc_job *job = run->submission.job;
    size_t index;
    *out = NULL;
    fc_status status = fc_step_sources_find(&run->step_sources, job, step, &index, err);
    if (status != FC_OK) return status;
    fc_own_clients own = run->step_sources.steps[index];
    if (!own.clients) {
        own.clients = fc_clients_of_checked_type(job->steps[index].data_type);
        status = change_step(run, index, own, err);
    }
    if (status == FC_OK)
        *out = own.clients;
    else
        fc_clients_free(own.clients);
    return status;
}

fc_status fc_run_set_step_data(fc_run *run, const char *step, const char *name, fc_error *err) {
    size_t index;
    const fc_status status =
        fc_step_sources_find(&run->step_sources, run->submission.job, step, &index, err);
    if (status != FC_OK) return status;
    fc_own_clients own = run->step_sources.steps[index];
    own.data_name = fc_texts_keep(&run->texts, name);
    return change_step(run, index, own, err);
}

void fc_run_set_first_round(fc_run *run, int64_t round) {
    run->submission.first_round = round;
}

void fc_run_set_sample_rate(fc_run *run, double rate) {
    run->submission.sample_rate = rate;
    run->submission.has_sample_rate = rate != 0;
}

void fc_run_set_save_every(fc_run *run, int64_t rounds) {
    run->submission.save_every = rounds;
}

void fc_run_set_cohorts_file(fc_run *run, const char *path) {
    run->submission.cohorts_path = fc_texts_keep(&run->texts, path);
}

void fc_run_set_client_state_file(fc_run *run, const char *path) {
    run->submission.client_state_path = fc_texts_keep(&run->texts, path);
}

void fc_run_set_state_out(fc_run *run, const char *path) {
    run->saved.state = fc_texts_keep(&run->texts, path);
}

void fc_run_set_client_state_out(fc_run *run, const char *path) {
    run->saved.client_states = fc_texts_keep(&run->texts, path);
}

void fc_run_set_database_out(fc_run *run, const char *path) {
    run->saved.db = fc_texts_keep(&run->texts, path);
}

void fc_run_set_cohorts_out(fc_run *run, const char *path) {
    run->saved.cohorts = fc_texts_keep(&run->texts, path);
}

void fc_run_set_remark_handler(fc_run *run, void (*handler)(void *context, const char *text),
                               void *context) {
    run->submission.remarks = (fc_remarks){handler, context};
}

void fc_run_set_database(fc_run *run, const char *path) {
    run->submission.db_path = fc_texts_keep(&run->texts, path);
}

void fc_run_set_rounds(fc_run *run, int64_t rounds) {
    run->submission.rounds = rounds;
}

void fc_run_set_cohort(fc_run *run, int64_t clients) {
    run->submission.cohort = clients;
}

void fc_run_set_seed(fc_run *run, uint64_t seed) {
    run->submission.seed = seed;
    run->submission.has_seed = seed != 0;
}

void fc_run_set_key_file(fc_run *run, const char *path) {
    run->submission.key_path = fc_texts_keep(&run->texts, path);
}

void fc_run_set_skip_failures(fc_run *run, bool skip) {
    run->submission.skips_failures = skip;
}

void fc_run_set_client_timeout_ms(fc_run *run, int64_t timeout_ms) {
    run->submission.limits.client_timeout_ms = timeout_ms;
}

void fc_run_set_server_timeout_ms(fc_run *run, int64_t timeout_ms) {
    run->submission.limits.server_timeout_ms = timeout_ms;
}

void fc_run_set_client_memory_bytes(fc_run *run, int64_t bytes) {
    run->submission.limits.client_memory_bytes = bytes;
}

void fc_run_set_client_disk_bytes(fc_run *run, int64_t bytes) {
    run->submission.limits.client_disk_bytes = bytes;
}

void fc_run_set_workers(fc_run *run, int workers) {
    run->submission.private_workers = workers;
}

void fc_run_set_id(fc_run *run, const char *id) {
    run->submission.run_id = fc_texts_keep(&run->texts, id);
}

void fc_run_set_recording(fc_run *run, const char *folder) {
    run->recording = fc_texts_keep(&run->texts, folder);
}

void fc_run_set_queue_folder(fc_run *run, const char *folder) {
    run->queue.options.folder = fc_texts_keep(&run->texts, folder);
}

void fc_run_set_brokers(fc_run *run, const char *brokers) {
    run->queue.options.brokers = fc_texts_keep(&run->texts, brokers);
}

void fc_run_set_namespace(fc_run *run, const char *name) {
    run->queue.options.name_space = fc_texts_keep(&run->texts, name);
}

void fc_run_set_new_topics(fc_run *run, int32_t partitions, int32_t replication,
                           int64_t retention_ms) {
    fc_queue_choice_set_new_topics(&run->queue, partitions, replication, retention_ms);
}

void fc_run_add_topic_setting(fc_run *run, const char *key, const char *value) {
    fc_queue_choice_add_topic_setting(&run->queue, key, value);
}

void fc_run_add_kafka_setting(fc_run *run, const char *key, const char *value) {
    fc_queue_choice_add_setting(&run->queue, key, value);
}

const fc_value *fc_run_final_state(const fc_run *run) {
    return run->final_state;
}

const char *fc_run_final_ledger(fc_run *run) {
    return run->final_ledger.size ? fc_buffer_text(&run->final_ledger) : NULL;
}

void fc_run_set_ledger(fc_run *run, const char *ledger) {
    run->submission.ledger = fc_texts_keep(&run->texts, ledger);
}

void fc_run_set_out(fc_run *run, const char *path) {
    run->out.path = fc_texts_keep(&run->texts, path);
}

void fc_run_set_out_format(fc_run *run, const char *name) {
    run->out.format = fc_texts_keep(&run->texts, name);
}

void fc_run_set_csv_text(fc_run *run, const char *word) {
    run->out.csv_text = fc_texts_keep(&run->texts, word);
}

void fc_run_set_out_topic(fc_run *run, const char *topic) {
    run->submission.out_topic = fc_texts_keep(&run->texts, topic);
}

void fc_run_set_topic_brokers(fc_run *run, const char *brokers) {
    run->queue.options.topic_brokers = fc_texts_keep(&run->texts, brokers);
}

void fc_run_set_seed_given(fc_run *run, bool is_given) {
    run->submission.has_seed = is_given || run->submission.seed != 0;
}

void fc_run_set_python(fc_run *run, const char *interpreter) {
    run->submission.python = fc_texts_keep(&run->texts, interpreter);
}

void fc_run_set_batch_handler(fc_run *run, fc_batch_handler handler) {
    run->on_batch = handler;
}

void fc_run_set_keep(fc_run *run, bool keep) {
    run->submission.keeps_rounds = keep;
}

void fc_run_set_shard_size(fc_run *run, int64_t clients) {
    run->submission.shard_size = clients;
}

void fc_run_set_progress_handler(fc_run *run, fc_progress_handler handler, void *context) {
    run->progress = (fc_progress_listener){handler, context};
}

const char *fc_run_id(const fc_run *run) {
    return run->submission.run_id ? run->submission.run_id
           : run->chosen_id[0]    ? run->chosen_id
                                  : NULL;
}

const char *fc_run_failed_id(const fc_run *run) {
    return run->failed.run[0] ? run->failed.run : NULL;
}

const char *fc_run_kept_queue(const fc_run *run) {
    return run->failed.kept_queue;
}

fc_status fc_run_give_inputs(fc_run *run, fc_watcher *watcher, fc_submission *submission,
                             fc_error *err) {
    *submission = run->submission;
    fc_watcher_begin(watcher, run->progress, submission);
    if (!submission->job) return fc_fail(err, FC_ERR_INPUT, "the run was made without a job");
    const fc_status status = fc_step_sources_give(&run->step_sources, submission, err);
    if (status != FC_OK) return status;
    if (!fc_clients_are_named(run->clients) && !fc_participants_shared_type(submission))
        return FC_OK;
    return fc_clients_give(run->clients, submission, err);
}

fc_status fc_run_check_is_named(const fc_run *run, const char *verb, fc_error *err) {
    if (fc_run_id(run) && fc_queue_choice_is_named(&run->queue)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "only a run with an id and a queue can be %s", verb);
}
