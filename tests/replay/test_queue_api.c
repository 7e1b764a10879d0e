/* Submitting, following, watching and cancelling, through the public API alone, on both queues. */
#include "support/cli.h"

#include <fedcast/run.h>

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Each round adds the clients' total, 7, to the state, and gives the new state. */
static fc_job *load_job(void) {
    fc_test_write_file(
        "job.json", "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\","
                    " \"initialize\": {\"type\": \"( -> int64)\", \"engine\": \"sql\", \"query\": "
                    "\"SELECT 0\"},"
                    " \"work\": {\"type\": \"(<x=int64,c=int64> -> int64)\", \"engine\": \"sql\","
                    "  \"query\": \"SELECT x FROM input\"},"
                    " \"update\": {\"type\": \"(<s=int64,r=int64> -> <state=int64,output=int64>)\","
                    "  \"engine\": \"sql\", \"query\": \"SELECT s + r AS state, s + r AS output "
                    "FROM input\"}}");
    fc_test_write_file("clients.jsonl",
                       "{\"client_id\":\"a\",\"data\":3}\n{\"client_id\":\"b\",\"data\":4}\n");
    fc_error err;
    fc_job *job;
    assert_ok(fc_job_load("job.json", &job, &err));
    return job;
}

typedef struct place {
    const char *flag, *value; /* As for the program. */
    char name_space[64];
} place;

static place place_of(bool is_kafka, const char *test) {
    place at = {is_kafka ? "--brokers" : "--queue", is_kafka ? getenv("FEDCAST_TEST_BROKERS") : "q",
                ""};
    if (!at.value) fail_with("FEDCAST_TEST_BROKERS names no broker");
    snprintf(at.name_space, sizeof at.name_space, "api-%s-%d-%ld", test, getpid(), time(NULL));
    return at;
}

static fc_run *new_run(const fc_job *job, const place *at, const char *id) {
    fc_run *run = fc_run_new(job);
    (strcmp(at->flag, "--queue") ? fc_run_set_brokers : fc_run_set_queue_folder)(run, at->value);
    fc_run_set_namespace(run, at->name_space);
    fc_run_set_new_topics(run, 1, 0, 0);
    fc_run_set_id(run, id);
    if (job) fc_run_set_clients_file(run, "clients.jsonl", NULL);
    return run;
}

static int64_t number_of(const fc_value *value) {
    return *(const int64_t *)fc_tensor_data(fc_value_tensor(value));
}

static bool note_round(const fc_outcome *outcome, void *text) {
    fc_buffer_printf(text, "%" PRId64 ":%" PRId64 " ", outcome->round, number_of(outcome->value));
    return true;
}

static bool refuse_outcome(const fc_outcome *outcome, void *context) {
    (void)outcome, (void)context;
    return false;
}

static void keep_text(const char *json, void *text) {
    fc_buffer_append_text(text, json);
}

static void assert_reports(const fc_run *run, const char *words) {
    fc_error err;
    fc_buffer json = {0};
    assert_ok(fc_run_report(run, keep_text, &json, &err));
    if (!strstr(fc_buffer_text(&json), words)) fail_with("no %s in %s", words, json.data);
    fc_buffer_free(&json);
}

static bool interrupt_once_it_runs(const fc_run_progress *progress, void *seen) {
    *(fc_run_progress *)seen = *progress;
    return !progress->run_id;
}

static void submit_and_follow(bool is_kafka) {
    fc_error err;
    const place at = place_of(is_kafka, "submit");
    fc_job *job = load_job();
    fc_run *run = new_run(job, &at, NULL), *all = new_run(NULL, &at, NULL);
    fc_run_set_rounds(run, 3);
    assert_fails(fc_run_follow(run, NULL, NULL, &err), FC_ERR_INPUT, "an id and a queue");
    assert_ok(fc_run_submit(run, &err));
    assert_reports(all, fc_run_id(run));

    fc_run *other = new_run(NULL, &at, fc_run_id(run));
    assert_fails(fc_run_execute(other, NULL, NULL, &err), FC_ERR_INPUT, "without a job");
    fc_run_progress seen;
    fc_run_set_progress_handler(other, interrupt_once_it_runs, &seen);
    assert_fails(fc_run_follow(other, NULL, NULL, &err), FC_ERR_STOPPED, "interrupted");
    fc_run_set_progress_handler(other, NULL, NULL);
    assert_int_equal(seen.round, 1);
    assert_int_equal(seen.last_round, 3);
    assert_int_equal(seen.clients_total, 6);
    assert_reports(other, "\"state\":\"pending\"");

    assert_ok(fc_run_cancel(other, &err));
    assert_reports(other, "\"state\":\"cancelled\"");
    assert_fails(fc_run_follow(other, NULL, NULL, &err), FC_ERR_STOPPED, "was cancelled");
    assert_ok(fc_run_retry(other, &err));

    fc_test_process worker = fc_test_start(
        ARGS("worker", "--stage", "all", at.flag, at.value, "--namespace", at.name_space), NULL);
    assert_fails(fc_run_follow(other, refuse_outcome, NULL, &err), FC_ERR_STOPPED, "following");
    fc_buffer rounds = {0};
    fc_run_set_state_out(other, "state.json");
    assert_ok(fc_run_follow(other, note_round, &rounds, &err));
    fc_test_signal(&worker, SIGKILL);
    fc_test_outcome ended = fc_test_wait(&worker, 60000);
    assert_string_equal(fc_buffer_text(&rounds), "1:7 2:14 3:21 ");
    assert_int_equal(number_of(fc_run_final_state(other)), 21);
    char *state = fc_test_read_file("state.json");
    assert_string_equal(state, "21\n");
    assert_ok(fc_run_cancel(other, &err));
    assert_reports(other, "\"state\":\"succeeded\"");

    free(state);
    fc_test_outcome_free(&ended);
    fc_buffer_free(&rounds);
    fc_run_free(other);
    fc_run_free(all);
    fc_run_free(run);
    fc_job_free(job);
}

static void a_submitted_run_is_watched_cancelled_retried_and_followed(void **state) {
    (void)state;
    submit_and_follow(false);
}

static void the_same_on_kafka(void **state) {
    (void)state;
    submit_and_follow(true);
}

static void an_interrupted_run_is_kept_only_if_it_can_go_on(void **state) {
    (void)state;
    fc_error err;
    const place at = place_of(false, "interrupt");
    fc_job *job = load_job();
    fc_run *unnamed = new_run(job, &at, NULL), *named = new_run(job, &at, "named");
    fc_run_progress seen;
    fc_run_set_rounds(unnamed, 1000000);
    fc_run_set_progress_handler(unnamed, interrupt_once_it_runs, &seen);
    assert_fails(fc_run_execute(unnamed, NULL, NULL, &err), FC_ERR_STOPPED, "interrupted");
    assert_int_equal(seen.clients_read, 2);
    assert_reports(unnamed, "\"state\":\"cancelled\"");

    fc_run_set_rounds(named, 200);
    fc_run_set_progress_handler(named, interrupt_once_it_runs, &seen);
    assert_fails(fc_run_execute(named, NULL, NULL, &err), FC_ERR_STOPPED, "interrupted");
    fc_run_set_progress_handler(named, NULL, NULL);
    assert_ok(fc_run_execute(named, NULL, NULL, &err));
    assert_int_equal(number_of(fc_run_final_state(named)), 1400);

    fc_run_free(named);
    fc_run_free(unnamed);
    fc_job_free(job);
}

int main(int count, char **arguments) {
    const struct CMUnitTest embedded[] = {
        folder_test(a_submitted_run_is_watched_cancelled_retried_and_followed),
        folder_test(an_interrupted_run_is_kept_only_if_it_can_go_on),
    };
    const struct CMUnitTest kafka[] = {folder_test(the_same_on_kafka)};
    return count > 1 && strcmp(arguments[1], "kafka") == 0
               ? cmocka_run_group_tests(kafka, NULL, NULL)
               : cmocka_run_group_tests(embedded, NULL, NULL);
}
