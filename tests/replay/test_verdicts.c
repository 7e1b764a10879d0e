/* A replay must not pass a change for want of comparing it. */
#include "jobs.h"

#include "base/file.h"
#include "replay/recording.h"

#include <unistd.h>

#define SQL(part, type, query)                                                                     \
    " \"" part "\": {\"engine\": \"sql\", \"type\": \"(" type ")\", \"query\": \"" query "\"},"
#define JOB(parts)                                                                                 \
    "{\"format\": 1," parts SQL(                                                                   \
        "update", "<s=float64,r=float64> -> <state=float64,output=float64>",                       \
        "SELECT r AS state, s AS output FROM input") " \"form\": \"mapreduce\"}"
#define INITIALIZE SQL("initialize", " -> float64", "SELECT 4.0")
#define MEAN(weight_type)                                                                          \
    SQL("work", "<x=float64,s=float64> -> <value=float64,weight=" weight_type ">",                 \
        "SELECT x + s AS value, 100 AS weight FROM input")                                         \
    " \"aggregate\": \"mean\","
#define TOTALS "<sum=float64,n=float64>"
#define CUSTOM_MEAN                                                                                \
    SQL("work", "<x=float64,s=float64> -> " TOTALS, "SELECT 100 * x AS sum, 100 AS n FROM input")  \
    SQL("zero", " -> " TOTALS, "SELECT 0 AS sum, 0 AS n")                                          \
    SQL("accumulate", "<a=" TOTALS ",b=" TOTALS "> -> " TOTALS,                                    \
        "SELECT a.sum + b.sum AS sum, a.n + b.n AS n FROM a, b")                                   \
    SQL("merge", "<a=" TOTALS ",b=" TOTALS "> -> " TOTALS,                                         \
        "SELECT a.sum + b.sum AS sum, a.n + b.n AS n FROM a, b")                                   \
    SQL("report", TOTALS " -> float64", "SELECT sum / n FROM input")

#define RECORD "run", "job.json", "--clients", "clients.jsonl", "--record", "r"
#define REPLAY_NEW "replay", "r", "--job", "new.json"

static void write_job(const char *text) {
    fc_test_write_file("job.json", text);
    fc_test_write_file("clients.jsonl", "{\"client_id\": \"a\", \"data\": 2}\n");
}

static void a_tolerance_does_not_hide_a_changed_weight(void **state) {
    static const struct {
        const char *job, *old, *replacement, *tolerance, *difference;
    } cases[] = {
        {JOB(INITIALIZE MEAN("float64")), "100 AS", "101 AS", "0.02", ""},
        {JOB(INITIALIZE MEAN("float64")), "100 AS", "101 AS", "0.001",
         "round 1: shard 0: aggregate's weight: recorded 100, replayed 101\n"},
        {JOB(INITIALIZE MEAN("int64")), "100 AS", "101 AS", "0.02",
         "round 1: shard 0: aggregate's weight: recorded 100, replayed 101\n"},
        {JOB(INITIALIZE CUSTOM_MEAN), "100 * x AS sum, 100", "101 * x AS sum, 101", "0.02", ""},
        {JOB(INITIALIZE CUSTOM_MEAN), "100 * x AS sum, 100", "101 * x AS sum, 101", "0.001",
         "round 1: shard 0: aggregate's accumulator.sum: recorded 200.0, replayed 202.0\n"
         "round 1: shard 0: aggregate's accumulator.n: recorded 100.0, replayed 101.0\n"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        write_job(cases[i].job);
        assert_run(ARGS(RECORD), 0, NULL);
        change_job("job.json", cases[i].old, cases[i].replacement, "new.json");
        assert_run(ARGS(REPLAY_NEW, "--stage", "map", "--tolerance", cases[i].tolerance),
                   *cases[i].difference ? 1 : 0, cases[i].difference);
    }
}

static void a_missing_value_is_not_a_zero(void **state) {
    (void)state;
    write_job("{\"format\": 1," SQL("client_processing", "<c=<>,x=float64> -> <a=float64?,b=str?>",
                                    "SELECT NULL AS a, '' AS b") " \"form\": \"broadcast\"}");
    assert_run(ARGS(RECORD), 0, NULL);
    assert_replays("r");
    change_job("job.json", "NULL AS a, ''", "0 AS a, NULL", "new.json");
    assert_run(ARGS(REPLAY_NEW, "--tolerance", "0.5"), 1,
               "round 1: client \"a\": result.a: recorded missing, replayed 0.0\n"
               "round 1: client \"a\": result.b: recorded \"\", replayed missing\n");
}

static void an_aggregated_client_is_compared_through_its_shard(void **state) {
    (void)state;
    write_job(JOB(INITIALIZE MEAN("int64")));
    assert_run(ARGS(RECORD), 0, NULL);
    fc_test_run_fails(ARGS("replay", "r", "--client", "a"), NULL, 0, "gives what was recorded");
    change_job("job.json", "x + s", "x - s", "new.json");
    fc_test_run_fails(ARGS(REPLAY_NEW, "--client", "a"), NULL, 1,
                      "round 1: shard 0: aggregate: recorded 6.0, replayed -2.0");
}

static void a_changed_initialize_differs_if_it_gave_the_first_state(void **state) {
    (void)state;
    write_job(JOB(INITIALIZE MEAN("int64")));
    assert_run(ARGS(RECORD), 0, NULL);
    assert_run(ARGS("replay", "r", "--job", "job.json"), 0, "");
    change_job("job.json", "SELECT 4.0", "SELECT NULL", "new.json");
    assert_run(ARGS(REPLAY_NEW), 1, NULL);
    change_job("job.json", "SELECT 4.0", "SELECT 5.0", "new.json");
    assert_run(ARGS(REPLAY_NEW), 1, "round 0: state: recorded 4.0, replayed 5.0\n");

    fc_test_write_file("state.json", "7");
    assert_run(ARGS(RECORD, "--server", "state.json"), 0, NULL);
    assert_run(ARGS(REPLAY_NEW), 0, "");
}

static void a_native_initialize_is_not_judged_without_the_recorded_build(void **state) {
    (void)state;
    assert_int_equal(symlink(PLUGIN, "libplugin.so"), 0);
    write_job(JOB(" \"initialize\": {\"engine\": \"native\", \"type\": \"( -> float64)\","
                  " \"library\": \"libplugin.so\", \"symbol\": \"four\"}," MEAN("int64")));
    assert_run(ARGS(RECORD), 0, NULL);
    fc_folder_remove("r/libraries");
    assert_run(ARGS("replay", "r", "--job", "job.json"), 0, "");
    fc_test_write_file("new.json", JOB(SQL("initialize", " -> float64", "SELECT 5") MEAN("int64")));
    fc_test_run_fails(ARGS(REPLAY_NEW), NULL, 2, "does not give the recorded first state");
    assert_run(ARGS(REPLAY_NEW, "--plugin-dir", "."), 1, NULL);
}

static void what_never_ran_does_not_agree(void **state) {
    (void)state;
    write_job(JOB(INITIALIZE SQL("prepare", "float64 -> float64", "SELECT NULL") MEAN("int64")));
    assert_run(ARGS(RECORD), 1, NULL);
    assert_run(ARGS("replay", "r"), 0, "");
    fc_test_run_fails(ARGS("replay", "r", "--stage", "map"), NULL, 2, "nothing to compare");
    fc_test_run_fails(ARGS("replay", "r", "--stage", "select"), NULL, 0, "the job has no select");

    write_words_job();
    fc_test_write_file("clients.jsonl", "{\"client_id\": \"bad\", \"data\": [7]}\n"
                                        "{\"client_id\": \"later\", \"data\": [0]}\n");
    assert_run(ARGS("run", "words.json", WORDS_INPUTS, "--shard-size", "2", "--record", "r"), 1,
               NULL);
    fc_test_run_fails(ARGS("replay", "r", "--client", "later"), NULL, 2, "nothing to compare");
}

static void a_max_key_that_only_the_database_knows_is_refused(void **state) {
    (void)state;
    import_items();
    change_job(shop_job, "\"lookup\"", "\"max_key\": 1, \"lookup\"", "job.json");
    assert_run(ARGS("run", "job.json", SHOP_INPUTS, "--on-client-error", "skip", "--record", "r"),
               0, NULL);
    fc_test_run_fails(ARGS("replay", "r", "--job", shop_job), NULL, 2, "max_key from the database");
}

typedef struct lossy_copy {
    fc_queue *queue;
    fc_topic lossy; /* Loses its records of round 2, or the slices, which are all of round 1. */
} lossy_copy;

static fc_status copy_records(void *context, fc_record *records, size_t count, fc_error *err) {
    const lossy_copy *to = context;
    fc_status status = FC_OK;
    for (fc_record *record = records; status == FC_OK && record < records + count; record++) {
        fc_bytes run;
        int64_t round;
        if (record->topic != to->lossy || !fc_key_parse(record->key, &run, &round) ||
            round != (to->lossy == FC_TOPIC_SLICES ? 1 : 2))
            status = fc_queue_send(to->queue, record, 1, err);
    }
    return status;
}

static void record_again_with_a_loss(fc_topic lossy) {
    fc_error err;
    fc_recording recording;
    lossy_copy to = {.lossy = lossy};
    fc_folder_remove("q");
    assert_ok(fc_recording_open("r", &recording, &err));
    assert_ok(fc_queue_open(&(fc_queue_options){.folder = "q", .partitions = 1}, &to.queue, &err));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        assert_ok(fc_recording_read(&recording, topic, copy_records, &to, &err));
    fc_queue_close(to.queue);
    fc_recording_close(&recording);
    assert_run(ARGS("record", "a", "--queue", "q", "--out", "lossy"), 0, "");
}

static void a_stage_whose_records_were_lost_does_not_agree(void **state) {
    static const struct {
        fc_topic lossy;
        const char *stage;
    } cases[] = {
        {FC_TOPIC_CONTEXTS, "context"}, {FC_TOPIC_TASKS, "fanout"}, {FC_TOPIC_SLICES, "select"},
        {FC_TOPIC_TASKS, "map"},        {FC_TOPIC_PARTIALS, "map"},
    };
    (void)state;
    import_items();
    assert_run(ARGS("run", shop_job, SHOP_INPUTS, "--rounds", "3", "--on-client-error", "skip",
                    "--queue", "whole", "--partitions", "1", "--run-id", "a", "--record", "r"),
               0, NULL);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        record_again_with_a_loss(cases[i].lossy);
        fc_test_run_fails(ARGS("replay", "lossy", "--stage", cases[i].stage), NULL, 2,
                          "the recording lacks some of");
    }
}

static void an_earlier_run_of_the_same_id_is_not_compared(void **state) {
    (void)state;
    write_job(JOB(INITIALIZE MEAN("int64")));
    assert_run(ARGS(RECORD, "--queue", "old", "--partitions", "1", "--run-id", "a"), 0, NULL);

    fc_error err;
    fc_recording recording;
    lossy_copy to = {.lossy = FC_TOPIC_COUNT};
    assert_ok(fc_recording_open("r", &recording, &err));
    assert_ok(fc_queue_open(&(fc_queue_options){.folder = "q", .partitions = 1}, &to.queue, &err));
    assert_ok(fc_recording_read(&recording, FC_TOPIC_PARTIALS, copy_records, &to, &err));
    fc_queue_close(to.queue);
    fc_recording_close(&recording);

    change_job("job.json", "x + s", "x - s", "job.json");
    assert_run(ARGS(RECORD, "--queue", "q", "--run-id", "a"), 0, NULL);
    assert_replays("r");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_tolerance_does_not_hide_a_changed_weight),
        folder_test(a_missing_value_is_not_a_zero),
        folder_test(an_aggregated_client_is_compared_through_its_shard),
        folder_test(a_changed_initialize_differs_if_it_gave_the_first_state),
        folder_test(a_native_initialize_is_not_judged_without_the_recorded_build),
        folder_test(what_never_ran_does_not_agree),
        folder_test(a_max_key_that_only_the_database_knows_is_refused),
        folder_test(a_stage_whose_records_were_lost_does_not_agree),
        folder_test(an_earlier_run_of_the_same_id_is_not_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
