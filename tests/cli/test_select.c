/* federated_select gives what broadcasting everything and indexing on the client gives. */
#include "support/cli.h"

#include "base/random.h"

#include <stdio.h>

#define KEYS_OF(context)                                                                           \
    "\"client_keys\": {\"type\": \"(<c=" context ",keys=int32[?]> -> int32[?])\","                 \
    "  \"engine\": \"sql\", \"query\": \"SELECT value FROM keys ORDER BY rowid\"}"
#define ROW "<n=int64,text=str>"
#define ECHO_SLICES                                                                                \
    "\"client_processing\": {\"type\": \"(<c=<>,keys=int32[?],got=" ROW "*> -> " ROW "*)\","       \
    "  \"engine\": \"sql\", \"query\": \"SELECT n, text FROM got ORDER BY rowid\"}"
#define BROADCAST "{\"format\": 1, \"form\": \"broadcast\","

static const char by_indexing[] = BROADCAST
    "\"client_processing\": {\"type\": \"(<everything=" ROW "*,keys=int32[?]> -> " ROW "*)\","
    "  \"engine\": \"sql\", \"query\": \"SELECT n, text FROM keys JOIN everything"
    "  ON everything.rowid = keys.value + 1 ORDER BY keys.rowid\"}}";

static const char by_lookup[] = BROADCAST ECHO_SLICES
    ", \"select\": {" KEYS_OF("<>") ", \"lookup\": {\"type\": \"" ROW "\", \"table\": \"rows\"}}}";

static const char by_select_fn[] = BROADCAST ECHO_SLICES
    ", \"compute_server_context\": {\"type\": \"(" ROW "* -> <>)\", \"engine\": \"sql\","
    "  \"query\": \"SELECT 1\"},"
    "\"select\": {" KEYS_OF(
        "<>") ","
              "  \"max_key\": {\"type\": \"(" ROW "* -> int32)\", \"engine\": \"sql\","
              "    \"query\": \"SELECT count(*) - 1 FROM input\"},"
              "  \"select_fn\": {\"type\": \"(<s=" ROW "*,k=int32> -> " ROW
              ")\", \"engine\": \"sql\","
              "    \"query\": \"SELECT n, text FROM s WHERE rowid = (SELECT value FROM k) + 1\"}}}";

typedef struct scale {
    size_t rows, clients, most_keys, text_bytes;
} scale;

/* Row `key` of the server's value, as a line of CSV or as JSON. */
static void append_row(fc_buffer *out, const scale *size, size_t key, bool as_json) {
    fc_buffer_printf(out, as_json ? "{\"n\":%zu,\"text\":\"" : "%zu,", key * key + 1);
    memset(fc_buffer_extend(out, size->text_bytes), 'a' + (int)(key % 26), size->text_bytes);
    fc_buffer_append_text(out, as_json ? "\"}" : "\n");
}

/* Writes rows.csv and clients.jsonl, and gives the output that they call for. */
static fc_buffer write_inputs(const scale *size, fc_random *random) {
    fc_buffer file = {0}, expected = {0};
    fc_buffer_append_text(&file, "n,text\n");
    for (size_t key = 0; key < size->rows; key++)
        append_row(&file, size, key, false);
    fc_test_write_bytes("rows.csv", fc_buffer_bytes(&file));

    file.size = 0;
    for (size_t client = 0; client < size->clients; client++) {
        fc_buffer_printf(&file, "{\"client_id\":%zu,\"data\":[", client);
        fc_buffer_printf(&expected, "{\"client_id\":\"%zu\",\"result\":[", client);
        for (size_t left = fc_random_below(random, size->most_keys + 1); left > 0; left--) {
            const size_t key = fc_random_below(random, size->rows);
            fc_buffer_printf(&file, "%zu%s", key, left > 1 ? "," : "");
            append_row(&expected, size, key, true);
            if (left > 1) fc_buffer_append_text(&expected, ",");
        }
        fc_buffer_append_text(&file, "]}\n");
        fc_buffer_append_text(&expected, "]}\n");
    }
    fc_test_write_bytes("clients.jsonl", fc_buffer_bytes(&file));
    fc_buffer_free(&file);
    return expected;
}

static void check_job(const char *job, const char *flag, const char *file, const char *shard_size,
                      fc_buffer *expected) {
    fc_test_write_file("job.json", job);
    char *output = fc_test_run_ok(
        ARGS("run", ".", flag, file, "--clients", "clients.jsonl", "--shard-size", shard_size),
        NULL);
    if (strcmp(output, fc_buffer_text(expected)) != 0) fail_with("wrong output from %s", job);
    free(output);
}

static void check_all_three(const scale *size, const char *shard_size, fc_random *random) {
    fc_buffer expected = write_inputs(size, random);
    remove("s.db");
    free(fc_test_run_ok(ARGS("db", "import", "rows.csv", "s.db", "--type", ROW), NULL));
    check_job(by_indexing, "--server", "rows.csv", shard_size, &expected);
    check_job(by_lookup, "--db", "s.db", shard_size, &expected);
    check_job(by_select_fn, "--server", "rows.csv", shard_size, &expected);
    fc_buffer_free(&expected);
}

static void select_equals_indexing_a_broadcast(void **state) {
    static const char *const shard_sizes[] = {"1", "7", "300", "5000"};
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        fc_random random = {seed};
        const scale size = {.rows = 1 + fc_random_below(&random, seed % 3 ? 3000 : 4),
                            .clients = fc_random_below(&random, seed % 4 ? 1200 : 60),
                            .most_keys = fc_random_below(&random, 20),
                            .text_bytes = 1 + fc_random_below(&random, 30)};
        check_all_three(&size, shard_sizes[seed % 4], &random);
    }
}

static void also_when_a_shard_needs_more_slices_than_it_may_hold(void **state) {
    (void)state;
    const scale size = {.rows = 1500, .clients = 1100, .most_keys = 4, .text_bytes = 30000};
    check_all_three(&size, "2000", &(fc_random){1});
}

static void a_bad_key_fails_its_client_alone(void **state) {
    static const char clients[] = "{\"client_id\":\"a\",\"data\":[1]}\n"
                                  "{\"client_id\":\"gap\",\"data\":[1,2]}\n"
                                  "{\"client_id\":\"none\",\"data\":[]}\n"
                                  "{\"client_id\":\"high\",\"data\":[3,4]}\n"
                                  "{\"client_id\":\"b\",\"data\":[3]}\n";
    (void)state;
    fc_test_write_file("rows.csv", "id,n,text\n1,10,x\n3,30,z\n");
    fc_test_write_file("job.json", by_lookup);
    free(fc_test_run_ok(ARGS("db", "import", "rows.csv", "s.db", "--key-column", "id"), NULL));
    fc_test_run_fails(ARGS("run", ".", "--db", "s.db", "--clients", "-", "--shard-size", "5"),
                      clients, 1, "client \"gap\"");

    char *output = fc_test_run_ok(ARGS("run", ".", "--db", "s.db", "--clients", "-", "--shard-size",
                                       "5", "--on-client-error", "skip"),
                                  clients);
    static const char *const in_order[] = {
        "{\"client_id\":\"a\",\"result\":[{\"n\":10,\"text\":\"x\"}]}",
        "{\"client_id\":\"gap\",\"error\":",
        "key 2",
        "{\"client_id\":\"none\",\"result\":[]}",
        "{\"client_id\":\"high\",\"error\":",
        "key 4 at index 1",
        "{\"client_id\":\"b\",\"result\":[{\"n\":30,\"text\":\"z\"}]}",
    };
    const char *at = output;
    for (size_t i = 0; i < FC_COUNT_OF(in_order); i++) {
        at = strstr(at, in_order[i]);
        if (!at) fail_with("expected %s in %s", in_order[i], output);
    }
    free(output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(select_equals_indexing_a_broadcast),
        folder_test(also_when_a_shard_needs_more_slices_than_it_may_hold),
        folder_test(a_bad_key_fails_its_client_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
