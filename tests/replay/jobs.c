#include "jobs.h"

#include "base/file.h"
#include "replay/load.h"

#define SHOP FC_SOURCE_DIR "/tests/replay/shop/"

const char stored_recording[] = FC_SOURCE_DIR "/tests/fixtures/recording-v1";
const char shop_job[] = SHOP "job.json", shop_clients[] = SHOP "clients.jsonl",
           shop_state[] = SHOP "state.json";

void import_items(void) {
    static const char items[] = SHOP "items.csv";
    assert_run(ARGS("db", "import", items, "--db", "items.db", "--key-column", "id"), 0, NULL);
}

void change_job(const char *from, const char *old, const char *replacement, const char *to) {
    char *text = fc_test_read_file(from);
    const char *at = strstr(text, old);
    if (!at) fail_with("%s lacks %s", from, old);
    char *changed = fc_format("%.*s%s%s", (int)(at - text), text, replacement, at + strlen(old));
    fc_test_write_file(to, changed);
    free(changed);
    free(text);
}

void write_words_job(void) {
    fc_test_write_file(
        "words.json",
        "{\"format\": 1, \"form\": \"broadcast\","
        " \"compute_server_context\": {\"type\": \"(str[?] -> int64)\", \"engine\": \"sql\","
        "   \"query\": \"SELECT count(*) FROM input\"},"
        " \"select\": {\"max_key\": 2,"
        "   \"client_keys\": {\"type\": \"(<n=int64,keys=int32[?]> -> int32[?])\","
        "     \"engine\": \"sql\", \"query\": \"SELECT value FROM keys\"},"
        "   \"select_fn\": {\"type\": \"(<words=str[?],k=int32> -> str)\", \"engine\": \"sql\","
        "     \"query\": \"SELECT upper(value) FROM words WHERE rowid = (SELECT value + 1 FROM "
        "k)\"}},"
        " \"client_processing\": {\"engine\": \"sql\","
        "   \"type\": \"(<n=int64,keys=int32[?],got=str*> -> <word=str,share=float64>*)\","
        "   \"query\": \"SELECT got.value AS word, 1.5 / n.value AS share FROM got, n\"}}");
    fc_test_write_file("server.json", "[\"a\", \"b\", \"c\"]");
    fc_test_write_file("clients.jsonl", "{\"client_id\": \"x\", \"data\": [0]}\n"
                                        "{\"client_id\": \"bad\", \"data\": [7]}\n"
                                        "{\"client_id\": \"y\", \"data\": [0, 1]}\n");
}

void assert_run(const char *const *arguments, int status, const char *out) {
    fc_test_outcome got = fc_test_run(arguments, NULL);
    if (got.status != status || (out && strcmp(got.out, out) != 0))
        fail_with("%s %s: exit status %d\n%s%s", arguments[0], arguments[1], got.status, got.out,
                  got.err);
    fc_test_outcome_free(&got);
}

void assert_replays(const char *recording) {
    static const char *const stages[] = {"all", "context", "fanout", "select", "map", "collect"};
    for (size_t i = 0; i < FC_COUNT_OF(stages); i++)
        assert_run(ARGS("replay", recording, "--stage", stages[i]), 0, "");
}

static bool count_record(void *count, const fc_record *record) {
    (void)record;
    ++*(int *)count;
    return true;
}

void assert_a_broken_load_repeats_nothing(const fc_queue_options *options) {
    write_words_job();
    change_job("words.json", "upper(value)", "hex(zeroblob(100000))", "long.json");
    assert_run(ARGS("run", "long.json", WORDS_INPUTS, "--on-client-error", "skip", "--shard-size",
                    "1", "--record", "long"),
               0, NULL);

    fc_error err;
    fc_queue *queue;
    fc_recording recording;
    fc_buffer output = {0};
    assert_ok(fc_queue_open(options, &queue, &err));
    assert_ok(fc_recording_open("long", &recording, &err));
    assert_ok(fc_file_read("long/output.avro", FC_MIB, &output, &err));
    fc_test_write_bytes("long/output.avro", (fc_bytes){output.data, output.size - 100});
    assert_fails(fc_recording_load(&recording, queue, &err), FC_ERR_INPUT, "output.avro");
    fc_test_write_bytes("long/output.avro", fc_buffer_bytes(&output));
    assert_ok(fc_recording_load(&recording, queue, &err));

    int records = 0;
    for (int32_t i = 0; i < fc_queue_partitions(queue, FC_TOPIC_OUTPUT); i++) {
        fc_scan scan = {.topic = FC_TOPIC_OUTPUT, .partition = i, .reach = FC_SCAN_SETTLED};
        assert_ok(fc_queue_scan(queue, &scan, count_record, &records, &err));
    }
    assert_int_equal(records, 3); /* One for each shard. */
    fc_buffer_free(&output);
    fc_recording_close(&recording);
    fc_queue_close(queue);
}
