/* Jobs of steps, with trained rows and clients' states. tally/README.md has the right values. */
#include "jobs.h"

#include "base/file.h"
#include "replay/recording.h"

#include <fedcast/replay.h>

#include <signal.h>
#include <unistd.h>

#define TALLY FC_SOURCE_DIR "/tests/replay/tally/"

static const char job[] = TALLY "job.json", clients[] = TALLY "clients.jsonl",
                  cohorts[] = TALLY "cohorts.jsonl", held_out[] = TALLY "held_out.jsonl",
                  own_clients[] = "evaluate=" TALLY "held_out.jsonl";

#define INPUTS "--db", "items.db", "--shard-size", "2", "--record", "r"
#define LISTED "--clients", clients, "--clients-of", own_clients, "--cohorts", cohorts, INPUTS
#define FIRST_TWO_ROUNDS                                                                           \
    "{\"round\":1,\"output\":{\"train\":2}}\n"                                                     \
    "{\"round\":2,\"output\":{\"train\":2,\"evaluate\":22.5}}\n"
#define ALL_ROUNDS                                                                                 \
    FIRST_TWO_ROUNDS "{\"round\":3,\"output\":{\"train\":0}}\n"                                    \
                     "{\"round\":4,\"output\":{\"train\":2,\"evaluate\":25.0}}\n"

static void import_rows(void) {
    static const char items[] = TALLY "items.csv";
    assert_run(ARGS("db", "import", items, "--db", "items.db", "--key-column", "id"), 0, NULL);
}

static void record_tally(void) {
    import_rows();
    assert_run(ARGS("run", job, LISTED, "--rounds", "5", "--save-every", "2", "--queue", "whole",
                    "--partitions", "1", "--run-id", "tally"),
               0, ALL_ROUNDS);
    unlink("items.db");
}

static void assert_differs(const char *stage, const char *differences) {
    assert_run(ARGS("replay", "r", "--job", "new.json", "--stage", stage), *differences ? 1 : 0,
               differences);
}

static void a_changed_client_state_shows_although_no_output_does(void **state) {
    static const char difference[] =
        "round 2: step train: client \"c\": new_client_state: recorded 101, replayed 102\n";
    (void)state;
    record_tally();
    assert_replays("r");
    change_job(job, "value + 1 FROM seen", "value + 1 + (x = 4 AND value = 100) FROM seen, data",
               "new.json");
    assert_differs("map", difference);
    assert_differs("collect", "");
    assert_differs("all",
                   "round 2: step train: client \"c\": new_client_state: recorded 101, replayed "
                   "102\nround 4: step train: client \"c\": new_client_state: recorded 102, "
                   "replayed 103\n");
    fc_test_run_fails(ARGS("replay", "r", "--job", "new.json", "--client", "c"), NULL, 1,
                      difference);
}

static void a_changed_write_back_trains_as_a_real_run_would(void **state) {
    static const char rows[] = "round 1: step train: key 1: row.w: recorded 22, replayed 24\n"
                               "round 2: step train: key 1: row.w: recorded 24, replayed 28\n"
                               "round 4: step train: key 1: row.w: recorded 26, replayed 32\n";
    (void)state;
    record_tally();
    change_job(job, "w + delta AS w", "w + delta * (item + 1) AS w", "new.json");
    assert_differs("all", rows);
    assert_differs("collect", rows);
    assert_differs("select", "");
    assert_differs("map", "");

    change_job(job, "w + delta AS w", "w + delta * (2 - item) AS w", "new.json");
    assert_differs("all", "round 1: step train: key 0: row.w: recorded 11, replayed 12\n"
                          "round 2: step train: key 0: row.w: recorded 15, replayed 20\n"
                          "round 2: step evaluate: output: recorded 22.5, replayed 25.0\n"
                          "round 4: step train: key 0: row.w: recorded 20, replayed 30\n"
                          "round 4: step evaluate: output: recorded 25.0, replayed 30.0\n");
}

/* Row 2 was only ever selected, and row 1 is then never trained. */
static void a_changed_work_may_train_any_row_that_the_run_saw(void **state) {
    (void)state;
    import_rows();
    assert_run(ARGS("run", job, LISTED, "--rounds", "2"), 0, FIRST_TWO_ROUNDS);
    change_job(job, "SELECT item, x AS delta", "SELECT 2 * item AS item, x AS delta", "new.json");
    assert_differs("all",
                   "round 1: step train: key 1: row: recorded {\"w\":22}, replayed no change\n"
                   "round 1: step train: key 2: row: recorded no change, replayed {\"w\":32}\n"
                   "round 2: step train: key 1: row: recorded {\"w\":24}, replayed no change\n"
                   "round 2: step train: key 2: row: recorded no change, replayed {\"w\":34}\n"
                   "round 2: step evaluate: output: recorded 22.5, replayed 24.5\n");
}

/* The run trains row 1 before it selects it, so no slice has the original. */
static void the_original_of_a_row_comes_from_the_log(void **state) {
    (void)state;
    import_rows();
    change_job(job, "SELECT item, x AS delta", "SELECT 1 AS item, x AS delta", "job.json");
    fc_test_write_file("cohorts.jsonl", "[\"a\"]\n[\"b\"]\n");
    assert_run(ARGS("run", "job.json", "--clients", clients, "--cohorts", "cohorts.jsonl",
                    "--rounds", "2", INPUTS),
               0,
               "{\"round\":1,\"output\":{\"train\":1}}\n"
               "{\"round\":2,\"output\":{\"train\":1,\"evaluate\":23.0}}\n");
    assert_replays("r");
}

static void a_changed_verdict_names_its_round(void **state) {
    (void)state;
    record_tally();
    change_job(job, "value >= 16", "value >= 9", "new.json");
    assert_differs("all", "round 2: stop: recorded false, replayed true\n");
    change_job(job, "value >= 16", "value > 16", "new.json");
    assert_differs("all", "round 4: stop: recorded true, replayed false\n");
    assert_differs("collect", "round 4: stop: recorded true, replayed false\n");
}

static void a_failure_at_the_end_of_a_step_is_replayed(void **state) {
    static const struct {
        const char *old, *replacement, *cause;
    } cases[] = {
        {"w + delta AS w", "nullif(w + delta, 24) AS w",
         "round 2: step train: train.write_back: key 1"},
        {"SELECT item, x AS delta", "SELECT iif(x = 4, 7, item) AS item, x AS delta",
         "round 2: step train: train.write_back: "},
        {"value >= 16", "nullif(value, 9) >= 16", "round 2: step evaluate: stop: "},
    };
    (void)state;
    import_rows();
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        change_job(job, cases[i].old, cases[i].replacement, "job.json");
        fc_test_run_fails(ARGS("run", "job.json", LISTED, "--rounds", "5"), NULL, 1,
                          cases[i].cause);
        assert_replays("r");
        assert_run(ARGS("replay", "r", "--job", job), 1, NULL);
    }
    /* The last one failed before the output of its round's first step was written. */
    change_job("job.json", "count(*) FROM r", "count(*) + max(delta) / 4 FROM r", "new.json");
    assert_differs("all", "round 2: step train: output: recorded 2, replayed 3\n");
}

static void a_skipped_client_is_named_with_its_step(void **state) {
    (void)state;
    import_rows();
    change_job(job, "value + 1 FROM seen", "nullif(value + 1, 102) FROM seen", "job.json");
    assert_run(ARGS("run", "job.json", LISTED, "--rounds", "2", "--on-client-error", "skip"), 0,
               NULL);
    assert_replays("r");
    change_job("job.json", "w AS value", "nullif(w, 30) AS value", "new.json");
    change_job("new.json", "nullif(value + 1, 102)", "value + 1", "new.json");
    fc_test_outcome got = fc_test_run(ARGS("replay", "r", "--job", "new.json"), NULL);
    static const char *const lines[] = {
        "round 2: step train: client \"b\": result: recorded the failure (train.work: ",
        "round 2: step train: client \"b\": new_client_state: recorded no change, replayed 102\n",
        "round 2: step evaluate: client \"a\": result: recorded no failure, replayed the failure"};
    for (size_t i = 0; i < FC_COUNT_OF(lines); i++) {
        if (got.status != 1 || !strstr(got.out, lines[i])) fail_with("%s%s", got.out, got.err);
    }
    fc_test_outcome_free(&got);
}

static void one_client_is_computed_in_one_step(void **state) {
    (void)state;
    record_tally();
    assert_run(ARGS("replay", "r", "--client", "c", "--round", "4"), 0,
               "{\"client_id\":\"c\",\"round\":4\n,\"step\":\"train\"\n,\"context\":9\n"
               ",\"data\":{\"item\":0,\"x\":4}\n,\"keys\":[0]\n,\"selected\":[{\"w\":15}]\n"
               ",\"client_state\":101\n,\"result\":[{\"item\":0,\"delta\":4}]\n"
               ",\"new_client_state\":102\n}\n");
    assert_run(ARGS("replay", "r", "--client", "a", "--step", "evaluate"), 0,
               "{\"client_id\":\"a\",\"round\":2\n,\"step\":\"evaluate\"\n,\"context\":9\n"
               ",\"data\":{\"item\":2}\n,\"keys\":[2]\n,\"selected\":[{\"w\":30}]\n"
               ",\"result\":{\"value\":30.0,\"weight\":1}\n}\n");
    assert_run(ARGS("replay", "r", "--client", "t"), 0, NULL);

    change_job(job, "w AS value", "w + 1 AS value", "new.json");
    fc_test_run_fails(ARGS("replay", "r", "--job", "new.json", "--client", "t"), NULL, 1,
                      "round 2: step evaluate: shard 0: aggregate: recorded 22.5, replayed 23.5");
    fc_test_run_fails(ARGS("replay", "r", "--client", "t", "--step", "train"), NULL, 2,
                      "no client \"t\" in the step train");
    fc_test_run_fails(ARGS("replay", "r", "--client", "t", "--round", "3"), NULL, 2,
                      "no work in round 3");
    fc_test_run_fails(ARGS("replay", "r", "--client", "a", "--step", "test"), NULL, 2,
                      "the job has train, evaluate");
    fc_test_run_fails(ARGS("replay", "r", "--step", "train"), NULL, 2, "--step needs --client");
}

static void log_difference(const fc_difference *d, void *log) {
    fc_buffer_printf(log, "%d %s %s\n", (int)d->round, d->step, d->field);
}

static void the_c_api_chooses_and_names_a_step(void **state) {
    (void)state;
    fc_error err;
    fc_job *changed;
    fc_buffer log = {0};
    record_tally();
    change_job(job, "w AS value", "w + 1 AS value", "new.json");
    assert_ok(fc_job_load("new.json", &changed, &err));
    fc_replay *replay = fc_replay_new("r");
    fc_replay_set_job(replay, changed);
    fc_replay_set_client(replay, "a", 4);
    fc_replay_on_difference(replay, log_difference, &log);
    assert_ok(fc_replay_execute(replay, &err));
    fc_replay_set_step(replay, "evaluate");
    assert_fails(fc_replay_execute(replay, &err), FC_ERR_COMPUTE, "differs");
    assert_string_equal(fc_buffer_text(&log), "4 evaluate shard 0: aggregate\n");
    fc_replay_free(replay);
    fc_job_free(changed);
    fc_buffer_free(&log);
}

static void a_job_with_other_steps_is_refused(void **state) {
    static const struct {
        const char *old, *replacement, *cause;
    } cases[] = {
        {"\"evaluate\"", "\"test\"", "step test: the recorded step in its place is evaluate"},
        {"\"every\": 2", "\"every\": 3", "step evaluate: its `every` is 3, and was 2"},
        {"\"table\": \"items\"}", "\"table\": \"others\"}", "step evaluate: its lookup is not"},
    };
    (void)state;
    record_tally();
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        change_job(job, cases[i].old, cases[i].replacement, "new.json");
        fc_test_run_fails(ARGS("replay", "r", "--job", "new.json"), NULL, 2, cases[i].cause);
    }
    fc_test_run_fails(ARGS("replay", "r", "--job", shop_job), NULL, 2, "of another form");
}

typedef struct altered_copy {
    fc_queue *queue;
    void (*alter)(fc_message *message);
} altered_copy;

static fc_status copy_altered(void *context, fc_record *records, size_t count, fc_error *err) {
    const altered_copy *to = context;
    fc_message message = {0};
    fc_buffer encoded = {0};
    fc_status status = FC_OK;
    for (fc_record *record = records; status == FC_OK && record < records + count; record++) {
        assert_int_equal(fc_message_decode(record->value, &message, err), FC_OK);
        to->alter(&message);
        encoded.size = 0;
        fc_message_encode(&message, &encoded);
        record->value = fc_buffer_bytes(&encoded);
        status = fc_queue_send(to->queue, record, 1, err);
    }
    fc_message_free(&message);
    fc_buffer_free(&encoded);
    return status;
}

/* As if a fedcast that behaves differently had made it. */
static void record_altered(void (*alter)(fc_message *message)) {
    fc_error err;
    fc_recording recording;
    altered_copy to = {.alter = alter};
    fc_folder_remove("q");
    assert_ok(fc_recording_open("r", &recording, &err));
    assert_ok(fc_queue_open(&(fc_queue_options){.folder = "q", .partitions = 1}, &to.queue, &err));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        if (topic != FC_TOPIC_EVENTS)
            assert_ok(fc_recording_read(&recording, topic, copy_altered, &to, &err));
    }
    fc_queue_close(to.queue);
    fc_recording_close(&recording);
    assert_run(ARGS("record", "tally", "--queue", "q", "--out", "altered"), 0, "");
}

enum { TRAIN_IN_ROUND_2 = 3 };

static void swap_a_member(fc_message *message) {
    static const int64_t members[] = {0, 2};
    if (message->kind == FC_MESSAGE_TASK && message->round == TRAIN_IN_ROUND_2)
        message->task.members = members;
}

static void forget_a_rounds_changes(fc_message *message) {
    if (message->kind == FC_MESSAGE_REQUEST && message->round == TRAIN_IN_ROUND_2)
        message->request.changes = (fc_payload){0};
}

static void save_less_often(fc_message *message) {
    if (message->kind == FC_MESSAGE_RUN) message->record.save_every = 4;
}

static void what_no_job_decides_is_compared_too(void **state) {
    static const char member[] =
        "round 2: step train: client \"a\": in the cohort: recorded true, replayed false\n";
    (void)state;
    record_tally();
    record_altered(swap_a_member);
    assert_run(ARGS("replay", "altered"), 1, member);
    assert_run(ARGS("replay", "altered", "--stage", "fanout"), 1, member);

    record_altered(forget_a_rounds_changes);
    assert_run(ARGS("replay", "altered", "--stage", "select"), 1,
               "round 2: step train: key 0: slice.w: recorded 11, replayed 10\n"
               "round 2: step train: key 1: slice.w: recorded 22, replayed 20\n"
               "round 2: step train: client \"b\": client_state: recorded 101, replayed the "
               "failure (unchanged)\n");

    record_altered(save_less_often);
    assert_run(ARGS("replay", "altered"), 1,
               "round 2: the state is saved: recorded true, replayed false\n");
}

static void skip_in_vain(fc_message *message) {
    if (message->kind == FC_MESSAGE_RUN) message->record.skips_failures = true;
    if (message->kind == FC_MESSAGE_PARTIAL && message->round == TRAIN_IN_ROUND_2)
        message->partial.clients_failed = 1;
}

static void a_shard_that_was_not_counted_does_not_shift_the_outputs(void **state) {
    (void)state;
    record_tally();
    record_altered(skip_in_vain);
    assert_run(ARGS("replay", "altered"), 0, "");
}

static void write_mean_job(void) {
    fc_test_write_file(
        "job.json",
        "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"mean\","
        " \"work\": {\"type\": \"(<data=<x=int64>,s=int64> -> <value=float64,weight=int64>)\","
        "   \"engine\": \"sql\", \"query\": \"SELECT x AS value, 1 AS weight FROM data\"},"
        " \"update\": {\"type\": \"(<s=int64,r=float64> -> <state=int64,output=float64>)\","
        "   \"engine\": \"sql\", \"query\": \"SELECT s + 1 AS state, r AS output FROM input\"}}");
    fc_test_write_file("state.json", "0");
}

static void later_rounds_and_rounds_without_output_replay(void **state) {
    (void)state;
    write_mean_job();
    assert_run(ARGS("run", "job.json", "--server", "state.json", "--clients", clients, "--cohorts",
                    cohorts, "--first-round", "3", "--rounds", "3", "--record", "r"),
               0, NULL);
    assert_replays("r");
    change_job("job.json", "r AS output", "iif(s = 1, 7, r) AS output", "new.json");
    assert_differs("all", "round 5: output: recorded 1.0, replayed 7.0\n");

    assert_run(ARGS("run", "job.json", "--server", "state.json", "--clients", clients,
                    "--sample-rate", "0.4", "--shard-size", "1", "--first-round", "7", "--rounds",
                    "40", "--record", "r"),
               0, NULL);
    assert_replays("r");
}

static void the_data_sets_of_steps_are_recorded(void **state) {
    (void)state;
    import_rows();
    assert_run(ARGS("data", "add", "all", "--type", "<item=int32,x=int64>", "--clients", clients,
                    "--queue", "q"),
               0, NULL);
    assert_run(ARGS("data", "add", "held", "--type", "<item=int32>", "--clients", held_out,
                    "--queue", "q"),
               0, NULL);
    const char *const *choices[] = {
        ARGS("--data", "all", "--data-of", "evaluate=held"),
        ARGS("--data", "all", "--clients-of", own_clients),
        ARGS("--clients", clients, "--data-of", "evaluate=held"),
        ARGS("--data", "all", "--data-of", "evaluate=all"),
    };
    for (size_t i = 0; i < FC_COUNT_OF(choices); i++) {
        const char *const *words = choices[i];
        assert_run(ARGS("run", job, words[0], words[1], words[2], words[3], "--cohorts", cohorts,
                        "--rounds", "5", INPUTS, "--queue", "q"),
                   0, i < 3 ? ALL_ROUNDS : NULL);
        assert_replays("r");
        assert_run(ARGS("replay", "r", "--client", "a", "--step", "evaluate"), 0, NULL);
    }
}

static void an_extended_run_replays_and_loads_whole(void **state) {
    (void)state;
    import_rows();
    assert_run(ARGS("run", job, LISTED, "--rounds", "2", "--queue", "q", "--run-id", "long"), 0,
               FIRST_TWO_ROUNDS);
    assert_run(ARGS("run", job, LISTED, "--rounds", "4", "--queue", "q", "--run-id", "long"), 0,
               ALL_ROUNDS);
    assert_replays("r");
    change_job(job, "r AS output", "iif(s = 16, 7, r) AS output", "new.json");
    assert_differs("all", "round 4: step evaluate: output: recorded 25.0, replayed 7.0\n");
    assert_run(ARGS("load", "r", "--queue", "copy", "--partitions", "1"), 0, "long\n");
    assert_run(ARGS("results", "long", "--queue", "copy"), 0, ALL_ROUNDS);
}

static void assert_file(const char *path, const char *content) {
    char *text = fc_test_read_file(path);
    assert_string_equal(text, content);
    free(text);
}

static void a_run_that_began_with_states_replays_from_them(void **state) {
    (void)state;
    import_rows();
    fc_test_write_file("states.jsonl", "{\"client_id\": \"b\", \"data\": 500}\n");
    assert_run(ARGS("run", job, LISTED, "--rounds", "2", "--client-state", "states.jsonl",
                    "--run-id", "later"),
               0, FIRST_TWO_ROUNDS);
    change_job(job, "value + 1 FROM seen", "min(value + 1, 501) FROM seen", "new.json");
    for (int is_reloaded = 0; is_reloaded < 2; is_reloaded++) {
        assert_replays("r");
        assert_differs("all", "round 2: step train: client \"b\": new_client_state: recorded 502, "
                              "replayed 501\n");
        assert_run(ARGS("load", "r", "--queue", "copy", "--partitions", "2"), 0, "later\n");
        assert_run(ARGS("record", "later", "--queue", "copy", "--out", "r"), 0, "");
    }
}

static void assert_loads_as_tally(const char *recording) {
    assert_run(ARGS("load", recording, "--queue", "copy", "--partitions", "1"), 0, "tally\n");
    assert_run(ARGS("results", "tally", "--queue", "copy", "--state-out", "state.json",
                    "--client-state-out", "visits.jsonl"),
               0, ALL_ROUNDS);
    assert_file("state.json", "16\n");
    assert_file("state-2.json", "9\n");
    assert_file("visits.jsonl", "{\"client_id\":\"a\",\"data\":102}\n"
                                "{\"client_id\":\"b\",\"data\":103}\n"
                                "{\"client_id\":\"c\",\"data\":102}\n");
    assert_run(ARGS("cohorts", "tally", "--queue", "copy", "--round", "2"), 0, "[\"b\",\"c\"]\n");
}

static void all_that_a_loaded_run_made_can_be_read(void **state) {
    (void)state;
    import_rows();
    assert_run(ARGS("run", job, LISTED, "--rounds", "5", "--save-every", "2", "--state-out",
                    "first.json", "--queue", "q", "--partitions", "7", "--run-id", "tally"),
               0, ALL_ROUNDS);
    assert_loads_as_tally("r");
    assert_run(
        ARGS("results", "tally", "--queue", "copy", "--db", "items.db", "--db-out", "trained.db"),
        0, ALL_ROUNDS);
    fc_test_write_file("nobody.jsonl", "[]\n[]\n");
    assert_run(ARGS("run", job, "--clients", clients, "--clients-of", own_clients, "--cohorts",
                    "nobody.jsonl", "--first-round", "2", "--db", "trained.db"),
               0, "{\"round\":2,\"output\":{\"train\":0,\"evaluate\":25.0}}\n");
}

static void the_stored_recording_of_steps_still_replays_and_loads(void **state) {
    static const char stored[] = FC_SOURCE_DIR "/tests/fixtures/recording-steps-v3";
    (void)state;
    assert_replays(stored);
    assert_run(ARGS("replay", stored, "--job", job), 0, "");
    change_job(job, "w + delta AS w", "w + delta + (w = 24) AS w", "new.json");
    assert_run(ARGS("replay", stored, "--job", "new.json"), 1,
               "round 4: step train: key 1: row.w: recorded 26, replayed 27\n");
    assert_loads_as_tally(stored);
}

static void only_a_run_that_kept_its_steps_is_recorded(void **state) {
    (void)state;
    import_rows();
    assert_run(ARGS("run", job, "--clients", clients, "--db", "items.db", "--first-round", "2",
                    "--queue", "q", "--run-id", "one"),
               0, NULL);
    assert_run(ARGS("record", "one", "--queue", "q", "--out", "r"), 0, "");
    assert_replays("r");
    assert_run(ARGS("run", job, "--clients", clients, "--db", "items.db", "--first-round", "2",
                    "--queue", "q", "--run-id", "one", "--rounds", "2"),
               0, NULL);
    fc_test_run_fails(ARGS("record", "one", "--queue", "q", "--out", "r"), NULL, 1,
                      "start it with --keep");
}

static void interrupt_after(const char *const *arguments, const char *round) {
    fc_test_process run = fc_test_start(arguments, NULL);
    for (bool has_come = false; !has_come; usleep(2000)) {
        char *said = fc_test_peek(run.out);
        has_come = strstr(said, round) != NULL;
        free(said);
    }
    fc_test_signal(&run, SIGINT);
    fc_test_outcome got = fc_test_wait(&run, 60000);
    assert_int_equal(got.status, 128 + SIGINT);
    fc_test_outcome_free(&got);
}

static void an_interrupted_run_is_replayed_as_far_as_it_came(void **state) {
    const char *const *endless =
        ARGS("run", "job.json", "--clients", clients, "--sample-rate", "0.7", "--rounds", "1000000",
             INPUTS, "--queue", "q", "--run-id", "endless");
    (void)state;
    import_rows();
    change_job(job, "value >= 16", "0", "job.json");
    interrupt_after(endless, "\"round\":9,");
    assert_replays("r");
    interrupt_after(endless, "\"round\":60,");
    assert_replays("r");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_changed_client_state_shows_although_no_output_does),
        folder_test(a_changed_write_back_trains_as_a_real_run_would),
        folder_test(a_changed_work_may_train_any_row_that_the_run_saw),
        folder_test(the_original_of_a_row_comes_from_the_log),
        folder_test(a_changed_verdict_names_its_round),
        folder_test(a_failure_at_the_end_of_a_step_is_replayed),
        folder_test(a_skipped_client_is_named_with_its_step),
        folder_test(one_client_is_computed_in_one_step),
        folder_test(the_c_api_chooses_and_names_a_step),
        folder_test(a_job_with_other_steps_is_refused),
        folder_test(what_no_job_decides_is_compared_too),
        folder_test(a_shard_that_was_not_counted_does_not_shift_the_outputs),
        folder_test(later_rounds_and_rounds_without_output_replay),
        folder_test(the_data_sets_of_steps_are_recorded),
        folder_test(an_extended_run_replays_and_loads_whole),
        folder_test(a_run_that_began_with_states_replays_from_them),
        folder_test(all_that_a_loaded_run_made_can_be_read),
        folder_test(the_stored_recording_of_steps_still_replays_and_loads),
        folder_test(only_a_run_that_kept_its_steps_is_recorded),
        folder_test(an_interrupted_run_is_replayed_as_far_as_it_came),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
