/* fedcast/run.h: an execution whose inputs and results are values. */
#include "api/execution.h"
#include "api/texts.h"
#include "base/text.h"
#include "client/defaults.h"
#include "client/lifecycle.h"
#include "formats/grouping.h"
#include "replay/outcomes.h"
#include "values/value_column.h"

#include <fedcast/run.h>

struct fc_run {
    fc_submission submission;
    fc_queue_options queue;
    const char *recording;
    fc_buffer texts, kafka_settings; /* char * */
    fc_column *server, *ids, *data;
    fc_value *final_state;
};

fc_run *fc_run_new(const fc_job *job) {
    fc_run *run = fc_alloc(1, sizeof *run);
    run->submission = fc_default_submission(job);
    run->ids = fc_column_new_texts();
    run->data = fc_column_new(job->data_type);
    return run;
}

void fc_run_free(fc_run *run) {
    if (!run) return;
    fc_texts_free(&run->texts);
    fc_texts_free(&run->kafka_settings);
    fc_column_free(run->server);
    fc_column_free(run->ids);
    fc_column_free(run->data);
    fc_value_free(run->final_state);
    free(run);
}

void fc_run_set_server_file(fc_run *run, const char *path) {
    fc_column_free(run->server);
    run->server = NULL;
    run->submission.server_path = fc_texts_keep(&run->texts, path);
}

fc_status fc_run_set_server(fc_run *run, const fc_value *value, fc_error *err) {
    fc_column *server = fc_column_new(run->submission.job->server_type);
    const fc_status status = fc_value_to_column(value, server, err);
    if (status != FC_OK) {
        fc_column_free(server);
        return fc_wrap(err, status, "the server data");
    }
    fc_column_free(run->server);
    run->server = server;
    return FC_OK;
}

void fc_run_set_clients_file(fc_run *run, const char *path, const char *client_column) {
    run->submission.clients.path = fc_texts_keep(&run->texts, path);
    run->submission.clients.client_column = fc_texts_keep(&run->texts, client_column);
}

fc_status fc_run_add_client(fc_run *run, const char *client_id, const fc_value *data,
                            fc_error *err) {
    const fc_bytes id = fc_bytes_of(client_id);
    if (id.size > FC_MAX_CLIENT_ID_BYTES || !fc_text_is_utf8(id))
        return fc_fail(err, FC_ERR_INPUT, "the client id %s must be UTF-8, of at most %d bytes",
                       fc_quote(id).text, FC_MAX_CLIENT_ID_BYTES);
    const fc_status status = fc_value_to_column(data, run->data, err);
    if (status != FC_OK) return fc_wrap(err, status, "client %s", fc_quote(id).text);
    fc_column_add_text(run->ids, id);
    fc_column_end_row(run->ids);
    return FC_OK;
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
    run->queue.folder = fc_texts_keep(&run->texts, folder);
}

void fc_run_set_brokers(fc_run *run, const char *brokers) {
    run->queue.brokers = fc_texts_keep(&run->texts, brokers);
}

void fc_run_set_namespace(fc_run *run, const char *name) {
    run->queue.name_space = fc_texts_keep(&run->texts, name);
}

void fc_run_add_kafka_setting(fc_run *run, const char *key, const char *value) {
    *FC_PUSH(char *, &run->kafka_settings) = fc_format("%s=%s", key, value);
}

const fc_value *fc_run_final_state(const fc_run *run) {
    return run->final_state;
}

static fc_status refuse_repeat(void *context, const fc_group *group, fc_error *err) {
    (void)context;
    return fc_fail(err, FC_ERR_INPUT, "the client id %s is repeated", fc_quote(group->key).text);
}

static fc_status read_added_clients(void *context, const fc_client_sink *sink, fc_error *err) {
    const fc_run *run = context;
    fc_grouping *seen = fc_grouping_of_ids((fc_pulse){0});
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < run->ids->rows; i++) {
        fc_column_append(sink->ids, run->ids, i, 1);
        fc_column_append(sink->data, run->data, i, 1);
        status = fc_grouping_add(seen, fc_column_text(run->ids, i), i + 1, (fc_bytes){0}, err);
        if (status == FC_OK) status = sink->added(sink->context, err);
    }
    if (status == FC_OK) status = fc_grouping_visit(seen, refuse_repeat, NULL, err);
    fc_grouping_free(seen);
    return status;
}

typedef struct relay {
    fc_outcome_handler handler;
    void *context;
    fc_buffer client_id;
    fc_run *run;
} relay;

static fc_status pass_outcome(relay *to, int64_t round, const fc_outcome_view *view,
                              fc_error *err) {
    fc_value *value = NULL;
    const fc_status status =
        view->error ? FC_OK : fc_value_from_column(view->values, view->row, &value, err);
    if (status != FC_OK) return status;
    to->client_id.size = 0;
    fc_buffer_append(&to->client_id, view->client_id.data, view->client_id.size);
    const fc_outcome outcome = {round, view->has_client ? fc_buffer_text(&to->client_id) : NULL,
                                view->client_id.size, value, view->error};
    const bool goes_on = to->handler(&outcome, to->context);
    fc_value_free(value);
    return goes_on ? FC_OK : fc_fail(err, FC_ERR_STOPPED, "the handler cancelled the run");
}

static fc_status pass_results(void *context, int64_t round, const fc_results *results,
                              fc_error *err) {
    relay *to = context;
    fc_results_walk walk = {.results = results};
    fc_status status = FC_OK;
    for (fc_outcome_view view;
         to->handler && status == FC_OK && fc_results_walk_next(&walk, &view);)
        status = pass_outcome(to, round, &view, err);
    return status;
}

static fc_status keep_final_state(fc_run *run, fc_queue *queue, const fc_run_entry *entry,
                                  fc_error *err) {
    fc_column *state = fc_column_new(run->submission.job->server_type);
    fc_status status = fc_run_load_state(queue, entry, state, err);
    if (status == FC_OK) status = fc_value_from_column(state, 0, &run->final_state, err);
    fc_column_free(state);
    return status;
}

static bool is_given_up(void *context, fc_status status) {
    (void)context;
    return status == FC_ERR_STOPPED;
}

static fc_status finish(void *context, fc_queue *queue, const fc_run_entry *entry, fc_status status,
                        fc_error *err) {
    if (status == FC_OK && entry->run.record.has_fold)
        status = keep_final_state(((relay *)context)->run, queue, entry, err);
    return status == FC_ERR_INPUT ? FC_ERR_COMPUTE : status;
}

static fc_status open_queue(const void *settings, fc_queue_access access, fc_queue **out,
                            fc_error *err) {
    const fc_run *run = settings;
    fc_queue_options options = run->queue;
    options.settings = FC_ITEMS(const char *, &run->kafka_settings);
    options.setting_count = FC_ITEM_COUNT(char *, &run->kafka_settings);
    options.read_only = access == FC_ACCESS_READ;
    options.must_exist = access == FC_ACCESS_WRITE_EXISTING;
    return fc_queue_open(&options, out, err);
}

static void drop_final_state(fc_run *run) {
    fc_value_free(run->final_state);
    run->final_state = NULL;
}

fc_status fc_run_execute(fc_run *run, fc_outcome_handler handler, void *context, fc_error *err) {
    drop_final_state(run);
    if (run->submission.clients.path && run->ids->rows > 0)
        return fc_fail(err, FC_ERR_INPUT, "clients were added, and a file of them is named too");
    relay to = {.handler = handler, .context = context, .run = run};
    fc_execution execution = {.submission = run->submission,
                              .queue = {open_queue, run},
                              .recording = run->recording,
                              .sink = {.take = pass_results, .context = &to},
                              .is_given_up = is_given_up,
                              .finish = finish};
    execution.submission.server = run->server;
    if (!run->submission.clients.path) {
        execution.submission.read_clients = read_added_clients;
        execution.submission.read_context = run;
    }
    const fc_status status = fc_execute(&execution, err);
    if (status != FC_OK) drop_final_state(run);
    fc_buffer_free(&to.client_id);
    return status;
}

fc_status fc_run_retry(const fc_run *run, fc_error *err) {
    if (!run->submission.run_id || (!run->queue.folder && !run->queue.brokers))
        return fc_fail(err, FC_ERR_INPUT, "only a run with an id and a queue can be retried");
    fc_board board = {0};
    bool was_live;
    fc_status status = open_queue(run, FC_ACCESS_CREATE, &board.queue, err);
    if (status == FC_OK) status = fc_retry_run(&board, run->submission.run_id, &was_live, err);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}
