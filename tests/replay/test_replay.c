#include "jobs.h"

#include "base/file.h"

#include <signal.h>
#include <unistd.h>

static void record_shop(void) {
    import_items();
    assert_run(ARGS("run", shop_job, SHOP_INPUTS, "--rounds", "2", "--shard-size", "2",
                    "--on-client-error", "skip", "--record", "r"),
               0,
               "{\"round\":1,\"output\":{\"spent\":34.5,\"clients\":4}}\n"
               "{\"round\":2,\"output\":{\"spent\":17.25,\"clients\":4}}\n");
    unlink("items.db");
}

static void record_words(const char *on_error, int status) {
    write_words_job();
    assert_run(ARGS("run", "words.json", WORDS_INPUTS, "--on-client-error", on_error,
                    "--shard-size", "3", "--record", "r"),
               status, NULL);
}

static void assert_differs(const char *stage, const char *differences) {
    assert_run(ARGS("replay", "r", "--job", "new.json", "--stage", stage), *differences ? 1 : 0,
               differences);
}

static void the_stored_recording_still_replays(void **state) {
    (void)state;
    assert_replays(FC_SOURCE_DIR "/tests/fixtures/recording-v2");
    assert_replays(stored_recording);
    assert_run(ARGS("replay", stored_recording, "--job", shop_job), 0, "");
}

static void a_change_shows_in_its_own_stage_and_in_the_whole(void **state) {
    (void)state;
    record_words("skip", 0);
    assert_replays("r");

    change_job("words.json", "count(*)", "count(*) - 1", "new.json");
    assert_differs("context", "round 1: context: recorded 3, replayed 2\n");
    assert_differs("map", "");
    assert_differs("all", "round 1: client \"x\": result[0].share: recorded 0.5, replayed 0.75\n"
                          "round 1: client \"y\": result[0].share: recorded 0.5, replayed 0.75\n"
                          "round 1: client \"y\": result[1].share: recorded 0.5, replayed 0.75\n");

    change_job("words.json", "upper(value)", "replace(upper(value), 'B', '?')", "new.json");
    assert_differs("select", "round 1: key 1: slice: recorded \"B\", replayed \"?\"\n");
    assert_differs("map", "");
    assert_differs("all",
                   "round 1: client \"y\": result[1].word: recorded \"B\", replayed \"?\"\n");

    change_job("words.json", "FROM got, n", "FROM got, n LIMIT 1", "new.json");
    assert_differs("context", "");
    assert_differs("collect", "");
    assert_differs("map",
                   "round 1: client \"y\": result: recorded 2 elements, replayed 1 elements\n");
}

static void rounds_differ_by_output_state_and_shard(void **state) {
    (void)state;
    record_shop();
    change_job(shop_job, "rate / 2", "rate / 4", "new.json");
    assert_differs("map", "");
    assert_differs("collect", "round 1: state.rate: recorded 1.0, replayed 0.5\n"
                              "round 2: state.rate: recorded 0.5, replayed 0.125\n");
    assert_differs("all", "round 1: state.rate: recorded 1.0, replayed 0.5\n"
                          "round 2: output.spent: recorded 17.25, replayed 8.625\n"
                          "round 2: state.rate: recorded 0.5, replayed 0.125\n");

    change_job(shop_job, "total(price)", "total(min(price, 7))", "new.json");
    assert_differs("map", "round 1: shard 1: aggregate.spent: recorded 19.0, replayed 17.0\n"
                          "round 2: shard 1: aggregate.spent: recorded 9.5, replayed 8.5\n");
}

static void floats_agree_within_the_tolerance(void **state) {
    (void)state;
    record_shop();
    change_job(shop_job, "total(price)", "total(price * 1.0001)", "new.json");
    for (int i = 0; i < 2; i++) {
        const char *stage = i ? "map" : "all";
        assert_run(
            ARGS("replay", "r", "--job", "new.json", "--stage", stage, "--tolerance", "0.00011"), 0,
            "");
        assert_run(
            ARGS("replay", "r", "--job", "new.json", "--stage", stage, "--tolerance", "0.00009"), 1,
            NULL);
    }
    change_job(shop_job, "1 AS clients", "2 AS clients", "new.json");
    assert_run(ARGS("replay", "r", "--job", "new.json", "--tolerance", "10"), 1, NULL);
}

static void changed_keys_work_if_their_slices_were_recorded(void **state) {
    (void)state;
    record_shop();
    change_job(shop_job, "value FROM basket", "value % 2 FROM basket", "new.json");
    assert_run(
        ARGS("replay", "r", "--job", "new.json", "--client", "ben"), 1,
        "{\"client_id\":\"ben\",\"round\":1\n,\"context\":2.0\n,\"data\":[2]\n,\"keys\":[0]\n"
        ",\"selected\":[{\"price\":1.5}]\n,\"result\":{\"spent\":3.0,\"clients\":1}\n}\n");

    change_job(shop_job, "value FROM basket", "iif(value = 2, 5, value) FROM basket", "new.json");
    fc_test_outcome got = fc_test_run(ARGS("replay", "r", "--job", "new.json"), NULL);
    assert_int_equal(got.status, 1);
    assert_non_null(strstr(got.out,
                           "round 1: client \"ben\": result: recorded no failure, replayed "
                           "the failure (select: key 5 is not in the recording"));
    fc_test_outcome_free(&got);
}

static void a_failed_run_fails_again_until_it_is_mended(void **state) {
    (void)state;
    record_words("fail", 1);
    assert_replays("r");
    assert_run(ARGS("replay", "r", "--client", "bad"), 0, NULL);
    change_job("words.json", "value FROM keys", "value % 7 FROM keys", "new.json");
    assert_differs("all",
                   "round 1: the run: recorded the failure (client \"bad\": client_keys: key "
                   "7 at index 0 is not in [0, max_key], which is [0, 2]), replayed "
                   "success\n");
}

static void a_failure_on_the_server_is_replayed_too(void **state) {
    static const struct {
        const char *job, *old, *replacement;
    } cases[] = {
        {"prepare.json", "SELECT rate FROM input", "SELECT nullif(rate, 1.0) FROM input"},
        {"update.json", "rate / 2", "nullif(rate, 1.0) / 2"},
    };
    (void)state;
    import_items();
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        change_job(shop_job, cases[i].old, cases[i].replacement, cases[i].job);
        fc_test_run_fails(ARGS("run", cases[i].job, SHOP_INPUTS, "--rounds", "3",
                               "--on-client-error", "skip", "--record", "r"),
                          NULL, 1, "round 2");
        assert_replays("r");
        assert_run(ARGS("replay", "r", "--job", shop_job), 1, NULL);
    }
}

static void a_cancelled_run_is_replayed_as_far_as_it_came(void **state) {
    (void)state;
    import_items();
    fc_test_process run = fc_test_start(ARGS("run", shop_job, SHOP_INPUTS, "--rounds", "1000000",
                                             "--on-client-error", "skip", "--record", "r"),
                                        NULL);
    for (bool has_begun = false; !has_begun; usleep(2000)) {
        char *said = fc_test_peek(run.out);
        has_begun = strstr(said, "\"round\":1,") != NULL;
        free(said);
    }
    fc_test_signal(&run, SIGINT);
    fc_test_outcome got = fc_test_wait(&run, 60000);
    assert_int_equal(got.status, 128 + SIGINT);
    fc_test_outcome_free(&got);
    assert_replays("r");
}

static void values_of_many_chunks_and_many_windows_replay(void **state) {
    (void)state;
    fc_test_write_file(
        "job.json",
        "{\"format\": 1, \"form\": \"broadcast\","
        " \"compute_server_context\": {\"type\": \"(<> -> str)\", \"engine\": \"sql\","
        "   \"query\": \"SELECT hex(zeroblob(600000))\"},"
        " \"client_processing\": {\"type\": \"(<text=str,n=int64> -> str)\", \"engine\": \"sql\","
        "   \"query\": \"SELECT iif(n = 70, text, 'a') FROM input\"}}");
    fc_buffer clients = {0};
    for (int i = 0; i < 100; i++)
        fc_buffer_printf(&clients, "{\"client_id\": %d, \"data\": %d}\n", i, i);
    fc_test_write_bytes("clients.jsonl", fc_buffer_bytes(&clients));
    fc_buffer_free(&clients);
    assert_run(ARGS("run", ".", "--clients", "clients.jsonl", "--shard-size", "1", "--record", "r"),
               0, NULL);
    assert_replays("r");

    change_job("job.json", "'a'", "iif(n = 99, 'b', 'a')", "new.json");
    assert_differs("all", "round 1: client \"99\": result: recorded \"a\", replayed \"b\"\n");
    change_job("job.json", "'a'", "'b'", "new.json");
    fc_test_outcome got = fc_test_run(ARGS("replay", "r", "--job", "new.json"), NULL);
    assert_non_null(strstr(got.out, "client \"19\""));
    assert_null(strstr(got.out, "client \"20\""));
    fc_test_outcome_free(&got);
}

static void a_value_of_one_stored_chunk_replays(void **state) {
    (void)state;
    write_words_job();
    change_job("words.json", "upper(value)", "hex(zeroblob(20000))", "long.json");
    assert_run(ARGS("run", "long.json", WORDS_INPUTS, "--on-client-error", "skip", "--record", "r"),
               0, NULL);
    assert_replays("r");
}

static void one_client_shows_its_inputs_and_result(void **state) {
    (void)state;
    record_shop();
    assert_run(ARGS("replay", "r", "--client", "ada", "--round", "2"), 0,
               "{\"client_id\":\"ada\",\"round\":2\n,\"context\":1.0\n,\"data\":[1,0]\n"
               ",\"keys\":[1,0]\n,\"selected\":[{\"price\":2.25},{\"price\":1.5}]\n"
               ",\"result\":{\"spent\":3.75,\"clients\":1}\n}\n");
    char *skipped = fc_test_run_ok(ARGS("replay", "r", "--client", "cy"), NULL);
    assert_non_null(strstr(skipped, ",\"error\":\"select: "));
    free(skipped);

    record_words("skip", 0);
    change_job("words.json", "1.5 /", "3.0 /", "new.json");
    fc_test_run_fails(ARGS("replay", "r", "--client", "x", "--job", "new.json"), NULL, 1,
                      "client \"x\": result[0].share: recorded 0.5, replayed 1.0");
}

static void libraries_come_from_the_recording_the_job_or_a_folder(void **state) {
    (void)state;
    assert_int_equal(symlink(PLUGIN, "libplugin.so"), 0);
    fc_test_write_file("job.json", "{\"format\": 1, \"form\": \"broadcast\", \"client_processing\":"
                                   " {\"type\": \"(<context=<>,n=int64> -> int64)\", \"engine\":"
                                   " \"native\", \"library\": \"libplugin.so\", \"symbol\":"
                                   " \"triple\"}}");
    fc_test_write_file("clients.jsonl", "{\"client_id\": \"a\", \"data\": 2}\n"
                                        "{\"client_id\": \"crashes\", \"data\": 13}\n");
    assert_run(ARGS("run", ".", "--clients", "clients.jsonl", "--on-client-error", "skip",
                    "--record", "r"),
               0, NULL);
    assert_run(ARGS("replay", "r"), 0, "");
    /* The crash is this process's own, which is what lets a debugger stop at it. */
    assert_run(ARGS("replay", "r", "--client", "crashes"), 128 + SIGABRT,
               "{\"client_id\":\"crashes\",\"round\":1\n,\"context\":[]\n,\"data\":13\n");

    fc_folder_remove("r/libraries");
    fc_test_run_fails(ARGS("replay", "r"), NULL, 2, "lacks the library \"libplugin.so\"");
    assert_run(ARGS("replay", "r", "--job", "."), 0, "");
    assert_run(ARGS("replay", "r", "--plugin-dir", "."), 0, "");
}

static void what_does_not_fit_the_recording_is_refused(void **state) {
    static const struct {
        const char *flag, *value, *words;
    } cases[] = {
        {"--stage", "reduce", "there is no stage \"reduce\""},
        {"--client", "zed", "has no client \"zed\""},
        {"--round", "1", "--round needs --client"},
        {"--tolerance", "-1", "tolerance must be"},
        {"--job", "words.json", "of another form"},
        {"--job", "lookup.json", "its lookup is not the recorded one"},
    };
    (void)state;
    write_words_job();
    change_job(shop_job, "\"table\": \"items\"", "\"table\": \"others\"", "lookup.json");
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        fc_test_run_fails(ARGS("replay", stored_recording, cases[i].flag, cases[i].value), NULL, 2,
                          cases[i].words);
    fc_test_run_fails(ARGS("replay", stored_recording, "--client", "ada", "--round", "4"), NULL, 2,
                      "no work in round 4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(the_stored_recording_still_replays),
        folder_test(a_change_shows_in_its_own_stage_and_in_the_whole),
        folder_test(rounds_differ_by_output_state_and_shard),
        folder_test(floats_agree_within_the_tolerance),
        folder_test(changed_keys_work_if_their_slices_were_recorded),
        folder_test(a_failed_run_fails_again_until_it_is_mended),
        folder_test(a_failure_on_the_server_is_replayed_too),
        folder_test(a_cancelled_run_is_replayed_as_far_as_it_came),
        folder_test(values_of_many_chunks_and_many_windows_replay),
        folder_test(a_value_of_one_stored_chunk_replays),
        folder_test(one_client_shows_its_inputs_and_result),
        folder_test(libraries_come_from_the_recording_the_job_or_a_folder),
        folder_test(what_does_not_fit_the_recording_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
