/* Running a failed client again, and replaying with another state, through the public API alone. */
#include "support/cli.h"

#include <fedcast/replay.h>

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* The state counts the rounds, and is each client's context. */
static fc_job *load_job(const char *work) {
    char *text = fc_format(
        "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\","
        " \"initialize\": {\"type\": \"( -> int64)\", \"engine\": \"sql\", \"query\": \"SELECT "
        "1\"},"
        " \"work\": {\"type\": \"(<x=int64,c=int64> -> int64)\", \"engine\": \"sql\","
        "  \"query\": \"SELECT %s FROM input\"},"
        " \"update\": {\"type\": \"(<s=int64,r=int64> -> <state=int64,output=int64>)\","
        "  \"engine\": \"sql\", \"query\": \"SELECT s + 1 AS state, r AS output FROM input\"}}",
        work);
    fc_test_write_file("job.json", text);
    free(text);
    fc_test_write_file("clients.jsonl",
                       "{\"client_id\":\"a\",\"data\":9}\n{\"client_id\":\"b\",\"data\":3}\n");
    fc_error err;
    fc_job *job;
    assert_ok(fc_job_load("job.json", &job, &err));
    return job;
}

static fc_run *new_run(const fc_job *job, int64_t rounds) {
    fc_run *run = fc_run_new(job);
    fc_run_set_clients_file(run, "clients.jsonl", NULL);
    fc_run_set_rounds(run, rounds);
    return run;
}

static void note_value(const char *name, const fc_value *value, void *text) {
    fc_buffer_printf(text, " %s", name);
    if (fc_type_dtype(fc_value_type(value)) == FC_INT64)
        fc_buffer_printf(text, "=%" PRId64,
                         *(const int64_t *)fc_tensor_data(fc_value_tensor(value)));
}

static void a_run_on_a_temporary_queue_is_debugged(void **folder) {
    setenv("TMPDIR", *folder, 1);
    setenv("FEDCAST_KEEP_FAILED", "1", 1);
    fc_job *job = load_job("iif(x = c, json('x'), x)"), *mended = load_job("x * c");
    fc_run *run = new_run(job, 5);
    fc_replay *replay = fc_replay_new_of_run(run);
    fc_buffer seen = {0};
    fc_replay_on_client_value(replay, note_value, &seen);
    fc_error err;
    assert_fails(fc_replay_execute(replay, &err), FC_ERR_INPUT, "an id and a queue");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_COMPUTE, "round 3: client \"b\"");
    assert_int_equal(access(fc_run_kept_queue(run), F_OK), 0);

    assert_fails(fc_replay_execute(replay, &err), FC_ERR_COMPUTE, "as it did in the run");
    assert_string_equal(fc_buffer_text(&seen), " client_id round=3 context=3 data=3 error");
    seen.size = 0;
    fc_replay_set_job(replay, mended);
    assert_ok(fc_replay_execute(replay, &err));
    assert_string_equal(fc_buffer_text(&seen), " client_id round=3 context=3 data=3 result=9");
    fc_replay_set_client(replay, "a", 2);
    assert_fails(fc_replay_execute(replay, &err), FC_ERR_GONE, "round 2 has been freed");

    fc_run_set_rounds(run, 2);
    assert_ok(fc_run_execute(run, NULL, NULL, &err));
    assert_null(fc_run_failed_id(run));
    assert_null(fc_run_kept_queue(run));
    fc_buffer_free(&seen);
    fc_replay_free(replay);
    fc_run_free(run);
    fc_job_free(mended);
    fc_job_free(job);
    unsetenv("TMPDIR");
}

static void a_recording_is_replayed_from_another_state(void **state) {
    (void)state;
    fc_job *job = load_job("x * c");
    fc_run *run = new_run(job, 2);
    fc_run_set_recording(run, "recording");
    fc_error err;
    assert_ok(fc_run_execute(run, NULL, NULL, &err));

    fc_replay *replay = fc_replay_new("recording");
    fc_replay_lend_server(replay, fc_run_final_state(run));
    fc_replay_set_out(replay, "out.jsonl");
    assert_fails(fc_replay_execute(replay, &err), FC_ERR_COMPUTE, "recorded 12, replayed 36");
    char *out = fc_test_read_file("out.jsonl");
    assert_string_equal(out, "{\"round\":1,\"output\":36}\n{\"round\":2,\"output\":48}\n");
    fc_test_write_file("first.json", "1");
    fc_replay_set_server_file(replay, "first.json");
    assert_ok(fc_replay_execute(replay, &err));
    free(out);
    fc_replay_free(replay);
    fc_run_free(run);
    fc_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_run_on_a_temporary_queue_is_debugged),
        folder_test(a_recording_is_replayed_from_another_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
