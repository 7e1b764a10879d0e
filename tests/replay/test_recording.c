#include "jobs.h"

#include "replay/recording.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_WORDS "run", "words.json", WORDS_INPUTS, "--on-client-error", "skip"

static fc_status open_and_close(const char *folder, fc_error *err) {
    fc_recording recording;
    const fc_status status = fc_recording_open(folder, &recording, err);
    fc_recording_close(&recording);
    return status;
}

static size_t count_files(const char *pattern) {
    glob_t found;
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void refuses_any_cut_of(const char *name) {
    fc_error err;
    char *path = fc_recording_file("r", name);
    fc_buffer whole = {0};
    assert_ok(fc_file_read(path, FC_MIB, &whole, &err));
    whole.data[whole.size - 18] ^= 1;
    fc_test_write_bytes(path, fc_buffer_bytes(&whole));
    assert_fails(open_and_close("r", &err), FC_ERR_INPUT, path);
    whole.data[whole.size - 18] ^= 1;

    fc_test_write_bytes(path, fc_buffer_bytes(&whole));
    for (size_t size = whole.size; size-- > 0;) {
        assert_int_equal(truncate(path, (off_t)size), 0);
        assert_fails(open_and_close("r", &err), FC_ERR_INPUT, path);
    }
    unlink(path);
    assert_fails(open_and_close("r", &err), FC_ERR_INPUT, path);
    fc_test_write_bytes(path, fc_buffer_bytes(&whole));
    assert_ok(open_and_close("r", &err));
    fc_buffer_free(&whole);
    free(path);
}

static void a_cut_damaged_or_missing_file_is_refused(void **state) {
    (void)state;
    write_words_job();
    assert_run(ARGS(RUN_WORDS, "--record", "r"), 0, NULL);
    refuses_any_cut_of(FC_MANIFEST_NAME);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        refuses_any_cut_of(fc_topic_name(topic));

    assert_run(ARGS(RUN_WORDS, "--record", "other"), 0, NULL);
    assert_int_equal(rename("other/output.avro", "r/output.avro"), 0);
    fc_test_run_fails(ARGS("replay", "r"), NULL, 2, "from another recording");
    fc_test_run_fails(ARGS("load", "r", "--queue", "q"), NULL, 2, "r/output.avro");
}

static void a_later_version_is_refused(void **state) {
    (void)state;
    fc_error err;
    fc_draft draft;
    fc_avro_writer writer;
    const fc_avro_metadata version = {"fedcast.recording", fc_bytes_of("2")};
    assert_ok(fc_draft_open("manifest.avro", &draft, &err));
    assert_ok(fc_avro_writer_begin(&writer, &draft, fc_bytes_of("\"long\""), &version, 1, &err));
    assert_ok(fc_draft_commit(&draft, &err));
    fc_avro_writer_free(&writer);
    fc_draft_close(&draft);
    assert_fails(open_and_close(".", &err), FC_ERR_INPUT, "has version \"2\"");
}

static void only_an_empty_folder_or_a_recording_is_replaced(void **state) {
    (void)state;
    write_words_job();
    assert_int_equal(mkdir("r", 0777), 0);
    fc_test_write_file("r/clients.avro", "precious");
    assert_run(ARGS(RUN_WORDS, "--record", "r"), 2, "");
    fc_test_run_fails(ARGS(RUN_WORDS, "--record", "server.json"), NULL, 2, "Not a directory");
    assert_int_equal(unlink("r/clients.avro"), 0);

    assert_run(ARGS(RUN_WORDS, "--record", "r/"), 0, NULL);
    assert_run(ARGS(RUN_WORDS, "--run-id", "second", "--record", "r"), 0, NULL);
    assert_run(ARGS("load", "r", "--queue", "q"), 0, "second\n");
    fc_test_write_file("r/notes.txt", "precious");
    fc_test_run_fails(ARGS(RUN_WORDS, "--record", "r"), NULL, 2, "\"notes.txt\"");
    assert_int_equal(count_files("r/*"), FC_TOPIC_COUNT + 2);
    assert_int_equal(count_files("r*"), 1);
}

static void a_live_or_freed_run_is_refused(void **state) {
    (void)state;
    import_items();
    assert_run(ARGS("run", shop_job, SHOP_INPUTS, "--rounds", "2", "--on-client-error", "skip",
                    "--queue", "q", "--run-id", "a"),
               0, NULL);
    fc_test_run_fails(ARGS("record", "a", "--queue", "q", "--out", "r"), NULL, 1, "--keep");
    assert_run(ARGS("submit", shop_job, SHOP_INPUTS, "--queue", "q", "--run-id", "b"), 0, "b\n");
    fc_test_run_fails(ARGS("record", "b", "--queue", "q", "--out", "r"), NULL, 1, "still pending");
    assert_int_equal(count_files("r*"), 0);

    assert_run(ARGS("cancel", "b", "--queue", "q"), 0, NULL);
    assert_run(ARGS("record", "b", "--queue", "q", "--out", "r"), 0, "");
    fc_test_run_fails(ARGS("replay", "r"), NULL, 2, "nothing to compare");
    fc_test_run_fails(ARGS("replay", "r", "--stage", "map"), NULL, 2, "nothing to compare");
    assert_run(ARGS("load", "r", "--queue", "copy"), 0, "b\n");
    fc_test_run_fails(ARGS("results", "b", "--queue", "copy"), NULL, 1, "cancelled");
    assert_run(ARGS("gc", "--queue", "q"), 0, NULL);
    fc_test_run_fails(ARGS("record", "b", "--queue", "q", "--out", "r"), NULL, 1, "freed by gc");
}

typedef struct tally {
    size_t records, with_header;
} tally;

static fc_status count_records(void *context, fc_record *records, size_t count, fc_error *err) {
    (void)err;
    tally *t = context;
    for (const fc_record *record = records; record < records + count; record++) {
        assert_memory_equal(record->key.data, "a/", 2);
        t->records++;
        if (record->header_count == 0) continue;
        assert_true(fc_bytes_equal(record->headers[0].name, fc_bytes_of("trace")));
        assert_true(fc_bytes_equal(record->headers[0].value, fc_bytes_of("17")));
        t->with_header++;
    }
    return FC_OK;
}

static bool send_again(void *context, const fc_record *record) {
    fc_error err;
    fc_record repeat = *record;
    repeat.headers = &(fc_header){fc_bytes_of("trace"), fc_bytes_of("17")};
    repeat.header_count = 1;
    if (record->header_count == 0) assert_ok(fc_queue_send(context, &repeat, 1, &err));
    return true;
}

static void repeat_messages(void) {
    fc_error err;
    fc_queue *queue;
    assert_ok(fc_queue_open(&(fc_queue_options){.folder = "q"}, &queue, &err));
    for (fc_topic topic = FC_TOPIC_ROUNDS; topic <= FC_TOPIC_PARTIALS; topic++) {
        for (int32_t partition = 0; partition < fc_queue_partitions(queue, topic); partition++) {
            fc_scan scan = {.topic = topic, .partition = partition, .reach = FC_SCAN_VISIBLE};
            assert_ok(fc_queue_scan(queue, &scan, send_again, queue, &err));
        }
    }
    fc_queue_close(queue);
}

static void assert_tasks_twice_with_one_header(const char *folder) {
    fc_error err;
    fc_recording recording;
    tally tasks = {0};
    assert_ok(fc_recording_open(folder, &recording, &err));
    assert_ok(fc_recording_read(&recording, FC_TOPIC_TASKS, count_records, &tasks, &err));
    fc_recording_close(&recording);
    assert_int_equal(tasks.records, 6);
    assert_int_equal(tasks.with_header, 3);
}

static void headers_and_repeats_are_kept_and_other_runs_are_not(void **state) {
    (void)state;
    write_words_job();
    assert_run(ARGS(RUN_WORDS, "--queue", "q", "--partitions", "1", "--run-id", "ab"), 0, NULL);
    assert_run(ARGS(RUN_WORDS, "--queue", "q", "--shard-size", "1", "--run-id", "a"), 0, NULL);
    repeat_messages();
    assert_run(ARGS("record", "a", "--queue", "q", "--out", "r"), 0, "");
    assert_tasks_twice_with_one_header("r");
    assert_replays("r");

    assert_run(ARGS("load", "r", "--queue", "copy"), 0, "a\n");
    assert_run(ARGS("record", "a", "--queue", "copy", "--out", "again"), 0, "");
    assert_tasks_twice_with_one_header("again");
}

static void a_loaded_run_gives_the_same_bytes_in_a_smaller_used_queue(void **state) {
    (void)state;
    write_words_job();
    assert_run(ARGS(RUN_WORDS, "--queue", "q", "--run-id", "before"), 0, NULL);
    assert_run(ARGS(RUN_WORDS, "--queue", "q", "--run-id", "a", "--record", "r"), 0, NULL);
    assert_run(ARGS(RUN_WORDS, "--queue", "small", "--partitions", "1"), 0, NULL);
    assert_run(ARGS("gc", "--queue", "small"), 0, NULL);
    for (int time = 0; time < 2; time++)
        assert_run(ARGS("load", "r", "--queue", "small"), 0, "a\n");

    char *results = fc_test_run_ok(ARGS("results", "a", "--queue", "q"), NULL);
    char *status = fc_test_run_ok(ARGS("status", "a", "--json", "--queue", "q"), NULL);
    assert_run(ARGS("results", "a", "--queue", "small"), 0, results);
    assert_run(ARGS("status", "a", "--json", "--queue", "small"), 0, status);
    free(results);
    free(status);
    assert_run(ARGS("record", "a", "--queue", "small", "--out", "again"), 0, "");
    assert_replays("again");

    assert_run(ARGS(RUN_WORDS, "--run-id", "a", "--seed", "1", "--record", "namesake"), 0, NULL);
    fc_test_run_fails(ARGS("load", "namesake", "--queue", "small"), NULL, 2, "a different run a");
}

static void a_broken_load_repeats_nothing(void **state) {
    (void)state;
    assert_a_broken_load_repeats_nothing(&(fc_queue_options){.folder = "q"});
}

static fc_status decode_all(void *kinds, fc_record *records, size_t count, fc_error *err) {
    fc_message message = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        status = fc_message_decode(records[i].value, &message, err);
        *(unsigned *)kinds |= 1U << message.kind;
    }
    fc_message_free(&message);
    return status;
}

/* The run has no Mark, Heartbeat or Rejection, so fastavro wrote these from schemas/. */
static void every_kind_of_stored_message_still_decodes(void **state) {
    static const char mark[] = "\303\001\306\273D\231et\324o\010shop\002";
    static const char heartbeat[] =
        "\303\001\371\033\302\054\270\366\225v\010shop\002w\006map\002h\016\000\001\022";
    static const char rejection[] =
        "\303\001\026Z\100\226\177\234O\176\012tasks\002\004\016foreign\022";
    fc_record others[] = {{.value = {(const uint8_t *)mark, sizeof mark - 1}},
                          {.value = {(const uint8_t *)heartbeat, sizeof heartbeat - 1}},
                          {.value = {(const uint8_t *)rejection, sizeof rejection - 1}}};
    (void)state;
    fc_error err;
    fc_recording recording;
    unsigned kinds = 0;
    assert_ok(decode_all(&kinds, others, FC_COUNT_OF(others), &err));
    assert_ok(fc_recording_open(stored_recording, &recording, &err));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        assert_ok(fc_recording_read(&recording, topic, decode_all, &kinds, &err));
    fc_recording_close(&recording);
    assert_int_equal(kinds, (1U << (FC_MESSAGE_REJECTION + 1)) - 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_cut_damaged_or_missing_file_is_refused),
        folder_test(a_later_version_is_refused),
        folder_test(only_an_empty_folder_or_a_recording_is_replaced),
        folder_test(a_live_or_freed_run_is_refused),
        folder_test(headers_and_repeats_are_kept_and_other_runs_are_not),
        folder_test(a_loaded_run_gives_the_same_bytes_in_a_smaller_used_queue),
        folder_test(a_broken_load_repeats_nothing),
        cmocka_unit_test(every_kind_of_stored_message_still_decodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
