/* What select puts on the queue follows the distinct keys and the workers, and not the clients. */
#include "workload.h"

#include "base/random.h"

#include <inttypes.h>

/* The table is twice the workers' --cache-mb. */
enum { ROWS = 2000, PADDING = 1000, KEYS = 32, FEW = 400, MANY = 10 * FEW };

static const char *const sources[] = {"jobs/padded_rows.json --db rows.db",
                                      "jobs/padded_slices.json"};

static void write_table(void) {
    fc_buffer csv = {0};
    fc_buffer_append_text(&csv, "square,padding\n");
    for (int key = 0; key < ROWS; key++)
        fc_buffer_printf(&csv, "%d,%0*d\n", key * key, PADDING, 0);
    fc_test_write_file("rows.csv", keep((char *)fc_buffer_text(&csv)));
    succeed("db import rows.csv --db rows.db --type <square=int64,padding=str>");
}

/* Writes clients.jsonl, and gives the results. */
static const char *write_clients(int count) {
    fc_buffer lines = {0}, results = {0};
    fc_random random = {1};
    for (int client = 0; client < count; client++) {
        int64_t sum = 0;
        fc_buffer_printf(&lines, "{\"client_id\": %d, \"data\": ", client);
        for (int i = 1; i <= KEYS; i++) {
            const int64_t key = (int64_t)fc_random_below(&random, ROWS);
            fc_buffer_printf(&lines, "%c%" PRId64, i == 1 ? '[' : ',', key);
            sum += key * key * i + PADDING;
        }
        fc_buffer_append_text(&lines, "]}\n");
        fc_buffer_printf(&results, "{\"client_id\":\"%d\",\"result\":%" PRId64 "}\n", client, sum);
    }
    fc_test_write_file("clients.jsonl", keep((char *)fc_buffer_text(&lines)));
    return keep((char *)fc_buffer_text(&results));
}

static bool add_size(void *bytes, const fc_record *record) {
    *(size_t *)bytes += record->key.size + record->value.size;
    return true;
}

static size_t select_bytes(void) {
    static const fc_topic topics[] = {FC_TOPIC_REQUESTS, FC_TOPIC_SLICES, FC_TOPIC_BLOBS};
    size_t bytes = 0;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(topics); i++) {
        for (int32_t partition = 0; partition < RIG_PARTITIONS; partition++) {
            fc_scan scan = {.topic = topics[i], .partition = partition, .reach = FC_SCAN_VISIBLE};
            assert_ok(fc_queue_scan(rig_queue(), &scan, add_size, &bytes, &err));
        }
    }
    return bytes;
}

/* Sending a shard's keys for each shard would come to 47 tables for MANY, and 5 for FEW. */
static void assert_tables_sent(size_t bytes, size_t most) {
    const size_t table_bytes = (size_t)ROWS * PADDING;
    assert_in_range(bytes, table_bytes * 9 / 10, table_bytes * most * 11 / 10);
}

static void ten_times_the_clients_move_no_more_in_a_run(void **state) {
    (void)state;
    write_table();
    size_t before = 0;
    for (int count = FEW; count <= MANY; count *= 10) {
        const char *expected = write_clients(count);
        for (size_t i = 0; i < FC_COUNT_OF(sources); i++) {
            assert_string_equal(
                succeed("run %s --clients clients.jsonl --shard-size 80 --workers 2", sources[i]),
                expected);
            const size_t after = select_bytes();
            assert_tables_sent(after - before, 2);
            before = after;
        }
    }
}

static void a_standing_worker_asks_once_also_for_more_than_its_memory_holds(void **state) {
    (void)state;
    write_table();
    start("worker --stage all --workers 1 --db rows.db --cache-mb 1 --patience 10m");
    const char *expected = write_clients(MANY);
    size_t before = 0;
    for (size_t i = 0; i < FC_COUNT_OF(sources); i++) {
        succeed("submit %s --clients clients.jsonl --shard-size 80 --run-id r%zu", sources[i], i);
        assert_results(keep(fc_format("r%zu", i)), expected);
        const size_t after = select_bytes();
        assert_tables_sent(after - before, 1);
        before = after;
    }
}

/* The last shards asked for next to nothing, and the second run's worker had every row at hand. */
static void each_recording_has_the_slices_of_every_shard(void **state) {
    (void)state;
    write_table();
    start("worker --stage all --workers 2 --db rows.db");
    const char *expected = write_clients(FEW);
    succeed("submit %s --clients clients.jsonl --run-id first", sources[0]);
    succeed("submit %s --clients clients.jsonl --run-id second", sources[0]);
    assert_results("first", expected);
    assert_results("second", expected);
    succeed("record second --out recording");
    succeed("replay recording");
    succeed("replay recording --stage select");
    const char *last =
        keep(fc_format("\"result\":%lld", strtoll(strrchr(expected, ':') + 1, NULL, 10)));
    assert_non_null(strstr(succeed("replay recording --client %d", FEW - 1), last));
}

static bool has_slices(const fc_message *message) {
    return message->slices.slices.size > 0;
}

/* The worker that ends has asked for the first shards' keys in batches that its successor repeats
 * with other keys. On Kafka, a kill would cost the wait for the group's timeout. */
static void a_worker_that_dies_costs_one_more_table_and_the_recording_nothing(void **state) {
    (void)state;
    write_table();
    start_stages_but("map", "--db rows.db");
    fc_test_process *first = start("worker --stage map --workers 1");
    const char *expected = write_clients(MANY / 2);
    succeed("submit %s --clients clients.jsonl --shard-size 20 --run-id r", sources[0]);
    await(count_messages(FC_TOPIC_SLICES, has_slices) >= 3);
    fc_test_signal(first, rig_is_kafka() ? SIGTERM : SIGKILL);
    start("worker --stage map --workers 1");
    assert_results("r", expected);
    assert_tables_sent(select_bytes(), 2);
    succeed("record r --out recording");
    succeed("replay recording --stage map");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(ten_times_the_clients_move_no_more_in_a_run),
        rig_test(a_standing_worker_asks_once_also_for_more_than_its_memory_holds),
        rig_test(each_recording_has_the_slices_of_every_shard),
        rig_test(a_worker_that_dies_costs_one_more_table_and_the_recording_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
