/* Runs over data sets. test_data_life.c has adding and removing them. */
#include "workload.h"

#include "base/file.h"

#include <sys/stat.h>

static void add(const char *name, clients all, const char *options) {
    succeed("data add %s --type int64 --clients %s %s", name, clients_file(all), options);
}

static void write_job(const char *path, const char *data_type, const char *query) {
    fc_test_write_file(
        path, keep(fc_format("{\"format\":1,\"form\":\"broadcast\",\"client_processing\":{\"type\":"
                             "\"(<c=<>,data=%s> -> int64)\",\"engine\":\"sql\",\"query\":\"%s\"}}",
                             data_type, query)));
}

static void one_copy_serves_runs_side_by_side_and_outlasts_gc(void **state) {
    (void)state;
    const clients all = {0, 2049}, other = {5000, 300};
    add("set", all, "");
    const size_t stored = count_messages(FC_TOPIC_CLIENTS, NULL);
    succeed("submit jobs/plain.json --data set --run-id first");
    succeed("submit jobs/rounds.json --data set --run-id set --rounds 2");
    assert_int_equal(count_messages(FC_TOPIC_CLIENTS, NULL), stored);
    submit("own", "plain", other, "");
    assert_non_null(strstr(succeed("status first"), "\ndata set  set\n"));
    assert_non_null(strstr(succeed("status own --json"), "\"data_set\":null"));
    assert_non_null(strstr(succeed("data show set --json"), "\"live_runs\":[\"first\",\"set\"]"));

    start_worker("all");
    assert_results("first", broadcast_results(all));
    assert_results("set", rounds_results(all, 2));
    assert_results("own", broadcast_results(other));
    fc_sleep_ms(10);
    succeed("gc --orphan-age 1ms --older-than 0s");
    assert_string_equal(succeed("run jobs/plain.json --data set"), broadcast_results(all));
}

/* A page has 1,024 clients or 64, and a node of the index 512 pages. */
static void every_size_is_read_whole(void **state) {
    (void)state;
    static const struct {
        int count;
        const char *options;
    } cases[] = {{0, ""},           {1024, ""},           {1025, ""},
                 {64, "--sampled"}, {32768, "--sampled"}, {32769, "--sampled"}};
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        const clients all = {0, cases[i].count};
        add(keep(fc_format("n%d", all.count)), all, cases[i].options);
        assert_string_equal(succeed("run jobs/plain.json --data n%d --record copy", all.count),
                            broadcast_results(all));
        succeed("replay copy");
    }
}

static void a_run_has_the_key_shards_and_cohorts_that_the_file_gives(void **state) {
    (void)state;
    const clients all = {0, 3000};
    add("large", all, "");
    add("small", all, "--sampled");
    static const char *const samplings[] = {"", "--cohort 50"}, *const sets[] = {"large", "small"};
    for (size_t i = 0; i < FC_COUNT_OF(samplings); i++) {
        const char *run = "run jobs/rounds.json --rounds 2 --key-file key";
        const char *expected =
            succeed("%s %s --clients %s --run-id file%zu", run, samplings[i], clients_file(all), i);
        const fc_run_record of_file = find_run(keep(fc_format("file%zu", i)))->run.record;
        for (size_t j = 0; j < FC_COUNT_OF(sets); j++) {
            const char *id = keep(fc_format("%s%zu", sets[j], i));
            assert_string_equal(
                succeed("%s %s --data %s --run-id %s", run, samplings[i], sets[j], id), expected);
            const fc_run_record *of_set = &find_run(id)->run.record;
            assert_int_equal(of_set->key.digest, of_file.key.digest);
            assert_int_equal(of_set->fingerprint, of_file.fingerprint);
            assert_int_equal(of_set->shard_size, of_file.shard_size);
        }
    }
}

static void a_job_reads_some_fields_in_its_own_order(void **state) {
    (void)state;
    enum { CLIENTS = 1500 };
    fc_buffer rows = {0}, expected = {0};
    fc_buffer_append_text(&rows, "user,a,note,b\n");
    for (int n = 0; n < CLIENTS; n++) {
        for (int row = 0; row <= n % 3; row++)
            fc_buffer_printf(&rows, "u%d,%d,text %d,%d\n", n, n, n, row + 1);
        const int count = n % 3 + 1;
        fc_buffer_printf(&expected, "{\"client_id\":\"u%d\",\"result\":%d}\n", n,
                         1000 * n * count + count * (count + 1) / 2);
    }
    fc_test_write_file("rows.csv", keep((char *)fc_buffer_text(&rows)));
    keep((char *)fc_buffer_text(&expected));
    succeed("data add set --type <a=int64,note=str,b=int32>* --clients rows.csv "
            "--client-column user");

    write_job("some.json", "<b=int32?,a=int64>*", "SELECT sum(1000 * a + b) FROM data");
    succeed("submit some.json --data set --run-id run");
    start_worker("all");
    assert_results("run", fc_buffer_text(&expected));
    succeed("record run --out copy");

    write_job("absent.json", "<a=int64,c=int32>*", "SELECT sum(c) FROM data");
    finish(start("submit absent.json --data set"), 2,
           "the data set set does not fit the job: there is no field \"c\"");
    write_job("wider.json", "<b=int64>*", "SELECT sum(b) FROM data");
    finish(start("run wider.json --data set"), 2,
           "field \"b\": it is stored as int32, but the job takes int64");

    succeed("data remove set");
    succeed("replay copy --job some.json");
    assert_non_null(strstr(succeed("replay copy --client u1499"), "4497006"));
}

static void a_run_survives_the_death_of_its_worker(void **state) {
    (void)state;
    const clients all = {0, 40};
    add("set", all, "");
    set_trap("hold", 2, 25);
    fc_test_process *doomed = start_worker("all");
    succeed("submit jobs/rounds.json --data set --run-id run --rounds 3 --shard-size 4");
    first_call(2, 25);
    kill_now(doomed);
    clear_trap("hold", 2, 25);
    start_worker("all");
    assert_results("run", rounds_results(all, 3));
}

static void a_killed_private_run_keeps_its_data_set_and_is_taken_up(void **state) {
    (void)state;
    const clients all = {0, 40};
    const char *command = "run jobs/rounds.json --data set --run-id run --rounds 3";
    add("set", all, "");
    set_trap("hold", 2, 25);
    fc_test_process *doomed = start("%s", command);
    first_call(2, 25);
    kill_now(doomed);
    clear_trap("hold", 2, 25);
    fail_saying("the run run uses the data set set", "data remove set");
    assert_string_equal(succeed("%s", command), rounds_results(all, 3));
}

static int64_t size_of(const char *path) {
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about.st_size;
}

static void a_recording_holds_the_pages_of_its_cohorts_and_outlives_the_data_set(void **state) {
    (void)state;
    const clients all = {0, 50000};
    add("set", all, "--sampled");
    const char *printed =
        succeed("run jobs/rounds.json --data set --run-id few --cohort 1 --rounds 3 --record few");
    succeed("run jobs/plain.json --data set --run-id all --record all");
    assert_true(size_of("few/clients.avro") < size_of("all/clients.avro") / 10);
    succeed("data remove set");
    fail_saying("the data set \"set\" has been removed", "record all --out late");

    succeed("replay few --job jobs/rounds.json");
    succeed("replay all");
    /* The first state is 1, and so the first output is one more than the one member. */
    const long member = strtol(strstr(printed, "\"output\":") + 9, NULL, 10) - 1;
    succeed("replay few --job jobs/rounds.json --client %ld --round 1", member);

    const char *elsewhere = "--queue loaded --namespace other";
    succeed("load few %s", elsewhere);
    assert_string_equal(succeed("results few %s", elsewhere), printed);
    succeed("gc --older-than 0s");
    succeed("load all");
    succeed("record all --out again");
    succeed("replay again");
}

static void a_loaded_run_goes_on_without_its_data_set(void **state) {
    (void)state;
    const clients all = {0, 3000};
    const char *expected =
        succeed("run jobs/rounds.json --clients %s --cohort 5 --rounds 2", clients_file(all));
    add("set", all, "--sampled");
    succeed("submit jobs/rounds.json --data set --run-id run --cohort 5 --rounds 2 --keep");
    succeed("cancel run");
    succeed("record run --out copy");
    succeed("data remove set");
    succeed("gc --older-than 0s");
    succeed("load copy");
    succeed("retry run");
    start_worker("all");
    assert_results("run", expected);
}

static void ids_that_csv_would_change_are_refused_before_any_work(void **state) {
    (void)state;
    fc_test_write_file("odd.jsonl", "{\"client_id\":\"=1\",\"data\":1}\n");
    succeed("data add set --type int64 --clients odd.jsonl");
    finish(start("run jobs/plain.json --data set --run-id run --out out.csv"), 2, "--csv-text");
    assert_null(find_run("run"));
}

static void version_1_still_opens(void **state) {
    (void)state;
    fc_error err;
    assert_ok(fc_folder_create("old/fedcast", &err));
    assert_int_equal(system("cp '" FC_SOURCE_DIR "'/tests/fixtures/data-set-v1/* . && "
                            "mv index.db old/fedcast"),
                     0);
    const char *queue = "--queue old --namespace fedcast";
    const char *totals = "{\"client_id\":\"a\",\"result\":5}\n{\"client_id\":\"b\",\"result\":2}\n";
    succeed("record old --out copy %s", queue);
    succeed("replay copy");
    succeed("data add later --type <note=str,x=int64>* --clients later.parts %s", queue);
    succeed("gc --orphan-age 0s %s", queue);
    assert_string_equal(succeed("run job.json --data shop %s", queue), totals);
    assert_string_equal(succeed("run job.json --data later %s", queue), totals);
    finish(start("data show gone %s", queue), 2, "it has been removed");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(one_copy_serves_runs_side_by_side_and_outlasts_gc),
        rig_test(every_size_is_read_whole),
        rig_test(a_run_has_the_key_shards_and_cohorts_that_the_file_gives),
        rig_test(a_job_reads_some_fields_in_its_own_order),
        rig_test(a_run_survives_the_death_of_its_worker),
        rig_test(a_killed_private_run_keeps_its_data_set_and_is_taken_up),
        rig_test(a_recording_holds_the_pages_of_its_cohorts_and_outlives_the_data_set),
        rig_test(a_loaded_run_goes_on_without_its_data_set),
        rig_test(ids_that_csv_would_change_are_refused_before_any_work),
        rig_test(version_1_still_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
