/* Values of 200 MB, and getting their space back. On Kafka this looks into the broker's folder. */
#include "kafka/broker.h"
#include "workload.h"

#include <ftw.h>

enum { LARGE_BYTES = 200 * 1000 * 1000, OPEN_FOLDERS = 16 };

static int64_t counted_bytes;

static int count_file(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)place;
    if (kind == FTW_F && strstr(path, rig_namespace())) counted_bytes += about->st_blocks * 512;
    return 0;
}

static int64_t bytes_on_disk(void) {
    char *folder =
        rig_is_kafka() ? fc_format("%s/node1", own_cluster_folder()) : fc_strdup("queue");
    counted_bytes = 0;
    assert_int_equal(nftw(folder, count_file, OPEN_FOLDERS, FTW_PHYS), 0);
    free(folder);
    return counted_bytes;
}

static int letter_at(int position) {
    return position % 23;
}

static void write_large_inputs(void) {
    fc_test_write_file("size.json", keep(fc_format("%d", LARGE_BYTES)));
    FILE *file = fopen("large.jsonl", "we");
    assert_non_null(file);
    fputs("{\"client_id\": \"large\", \"data\": \"", file);
    for (int i = 0; i < LARGE_BYTES; i++)
        putc_unlocked('a' + letter_at(i), file);
    fputs("\"}\n", file);
    assert_int_equal(fclose(file), 0);
}

/* Every byte of the result depends on a byte of the context and on one of the client's data. */
static void assert_large_result(const char *printed) {
    static const char head[] = "{\"client_id\":\"large\",\"result\":\"", tail[] = "\"}\n";
    assert_int_equal(strlen(printed), strlen(head) + LARGE_BYTES + strlen(tail));
    assert_memory_equal(printed, head, strlen(head));
    const char *text = printed + strlen(head);
    for (int i = 0; i < LARGE_BYTES; i++) {
        if (text[i] != 'a' + (letter_at(i) + i % 251) % 26) fail_with("byte %d is wrong", i);
    }
    assert_string_equal(text + LARGE_BYTES, tail);
}

static void large_values_pass_through_and_gc_frees_them_but_not_a_live_run(void **state) {
    (void)state;
    write_large_inputs();
    fc_test_process *worker = start("worker --stage all --plugin-dir jobs --patience 10m");
    succeed("submit jobs/large.json --server size.json --clients large.jsonl --run-id large");
    assert_large_result(succeed("results large --wait"));
    const int64_t before = bytes_on_disk();
    assert_true(before > INT64_C(3) * LARGE_BYTES);

    const clients all = {0, 30};
    set_trap("hold", 2, 15);
    submit("live", "rounds", all, "--rounds 3");
    first_call(2, 15);
    assert_non_null(strstr(succeed("gc"), "freed 1 ended run,"));
    fail_saying("freed by gc", "results large");

    /* The next worker has nothing in memory, and so reads what gc has left. */
    kill_now(worker);
    clear_trap("hold", 2, 15);
    start_worker("all");
    assert_results("live", rounds_results(all, 3));

    /* A broker deletes whole segments of 64 MiB, and keeps the newest of each partition. */
    await(bytes_on_disk() < (rig_is_kafka() ? before / 2 : before / 100));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(large_values_pass_through_and_gc_frees_them_but_not_a_live_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
