/* Adding and removing data sets, beside kills, rivals, gc and retention. */
#include "workload.h"

#include "client/data_set.h"
#include "kafka/broker.h"

#include <sys/stat.h>
#include <unistd.h>

static const clients all = {0, 300}, others = {1, 300};

static fc_test_process *start_add(clients some) {
    return start("data add set --job jobs/plain.json --clients %s", clients_file(some));
}

static void add(clients some) {
    finish(start_add(some), 0, "");
}

static void assert_holds(clients some) {
    assert_string_equal(succeed("run jobs/plain.json --data set"), broadcast_results(some));
}

/* Kafka keeps what is buried until it compacts, so there the bytes that were freed must do. */
static void remove_without_a_trace(void) {
    succeed("gc");
    succeed("data remove set");
    if (!rig_is_kafka()) assert_int_equal(count_messages(FC_TOPIC_CLIENTS, NULL), 0);
    assert_non_null(strstr(succeed("gc --orphan-age 0s"), " 0.0 MB"));
}

static void a_name_takes_the_same_clients_again_and_no_others(void **state) {
    (void)state;
    assert_string_equal(finish(start_add(all), 0, ""), "set: 300 clients stored\n");
    const size_t stored = count_messages(FC_TOPIC_CLIENTS, NULL);
    assert_string_equal(
        succeed("data add set --type int64 --sampled --clients %s", clients_file(all)),
        "set: 300 clients stored already\n");
    finish(start_add(others), 2, "the data set set exists, with other clients");
    finish(start("data add set --type int32 --clients %s", clients_file(all)), 2, "another type");
    assert_int_equal(count_messages(FC_TOPIC_CLIENTS, NULL), stored);
    assert_holds(all);
}

static void of_rivals_for_a_name_one_wins_whole(void **state) {
    (void)state;
    enum { RIVALS = 4, COUNT = 60000 };
    fc_test_process *rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        clients_file((clients){i, COUNT});
    for (int i = 0; i < RIVALS; i++)
        rivals[i] = start_add((clients){i, COUNT});
    for (int i = 0; i < RIVALS; i++)
        await(has_exited(rivals[i]));
    fc_sleep_ms(10);
    succeed("gc --orphan-age 1ms");
    const char *printed = succeed("run jobs/plain.json --data set");
    const int winner = (int)strtol(printed + strlen("{\"client_id\":\""), NULL, 10);
    assert_string_equal(printed, broadcast_results((clients){winner, COUNT}));
    for (int i = 0; i < RIVALS; i++)
        finish(rivals[i], i == winner ? 0 : 2, i == winner ? "" : "with other clients");
}

/* Returns once some of its pages are stored. *count is how many clients it has been given. */
static fc_test_process *start_add_from_pipe(FILE **pipe, int *count) {
    assert_int_equal(mkfifo("pipe.jsonl", 0600), 0);
    fc_test_process *adder = start("data add set --type int64 --clients pipe.jsonl");
    *pipe = fopen("pipe.jsonl", "we");
    assert_non_null(*pipe);
    for (*count = 0; count_messages(FC_TOPIC_CLIENTS, NULL) == 0; *count += 100000) {
        fputs(clients_text((clients){*count, 100000}), *pipe);
        assert_int_equal(fflush(*pipe), 0);
    }
    return adder;
}

static void a_killed_addition_never_shows_and_gc_frees_it(void **state) {
    (void)state;
    FILE *pipe;
    kill_now(start_add_from_pipe(&pipe, &(int){0}));
    fclose(pipe);
    assert_string_equal(succeed("data list --json"), "[]\n");
    finish(start("submit jobs/plain.json --data set"), 2, "there is no data set \"set\"");
    add(all);
    assert_null(strstr(succeed("gc --orphan-age 1ms"), " 0.0 MB"));
    assert_holds(all);
    remove_without_a_trace();
}

static void gc_leaves_an_addition_that_is_under_way(void **state) {
    (void)state;
    FILE *pipe;
    int count;
    fc_test_process *adder = start_add_from_pipe(&pipe, &count);
    fc_sleep_ms(10);
    succeed("gc --orphan-age 1ms");
    fclose(pipe);
    finish(adder, 0, "");
    assert_holds((clients){0, count});
}

static void removing_waits_for_live_runs_and_ends_their_retries(void **state) {
    (void)state;
    add(all);
    succeed("submit jobs/plain.json --data set --run-id run");
    fail_saying("the run run uses the data set set, and is still pending", "data remove set");
    succeed("cancel run");
    succeed("retry run");
    fail_saying("the run run uses", "data remove set");
    succeed("cancel run");
    succeed("data remove set");
    finish(start("data remove set"), 2, "has been removed already");
    finish(start("data show set"), 2, "it has been removed");
    fail_saying("the run run cannot go on: the data set \"set\" has been removed", "retry run");
    add(others);
    fail_saying("the one that has its name now is another", "retry run");
    assert_int_equal(state_of("run"), FC_RUN_CANCELLED);
}

static void a_name_that_is_used_again_serves_its_new_clients(void **state) {
    (void)state;
    start_worker("all");
    for (int first = 0; first < 2; first++) {
        const char *run = keep(fc_format("run%d", first));
        add((clients){first, 300});
        succeed("submit jobs/plain.json --data set --run-id %s", run);
        assert_results(run, broadcast_results((clients){first, 300}));
        succeed("data remove set");
    }
    assert_string_equal(succeed("results run0"), broadcast_results(all));
}

static void removing_erases_the_bytes_and_only_those(void **state) {
    (void)state;
    const clients many = {7000000, 50000};
    add(many);
    succeed("data add set2 --type int64 --clients %s", clients_file(all));
    submit("run", "plain", others, "");
    if (!rig_is_kafka()) assert_int_equal(system("grep -rq 7049999 queue"), 0);
    assert_null(strstr(succeed("data remove set"), " 0.0 MB"));
    if (!rig_is_kafka()) assert_int_not_equal(system("grep -rq 7049999 queue"), 0);
    assert_string_equal(succeed("run jobs/plain.json --data set2"), broadcast_results(all));
    start_worker("all");
    assert_results("run", broadcast_results(others));
}

static void a_submission_and_a_removal_keep_out_of_each_others_way(void **state) {
    (void)state;
    fc_error err;
    add(all);
    fc_held_data_set held = {0};
    assert_ok(fc_data_set_hold(rig_queue(), "set", &held, &err));
    fail_saying("another command is using the data set set", "data remove set");
    fc_data_set_release(&held);

    /* A remover has seen no hold and no run, and a whole submission passes before it commits. */
    fc_writer *remover;
    assert_ok(fc_data_set_open_writer(rig_queue(), fc_bytes_of("set"), &remover, &err));
    succeed("submit jobs/plain.json --data set --run-id run");
    fc_message removed = fc_message_of(FC_MESSAGE_DATASET, "", 0, FC_NO_SHARD);
    removed.nonce = 1;
    removed.data_set = (fc_data_set_record){.name = fc_bytes_of("set"), .is_removed = true};
    assert_int_equal(fc_data_set_commit(remover, &removed, &err), FC_ERR_FENCED);
    fc_writer_close(remover);
    assert_holds(all);
}

static void a_sweep_is_submitted_all_at_once(void **state) {
    (void)state;
    add(all);
    fc_test_process *submitters[8];
    for (size_t i = 0; i < FC_COUNT_OF(submitters); i++)
        submitters[i] = start("submit jobs/plain.json --data set --run-id run%zu", i);
    start_worker("all");
    for (size_t i = 0; i < FC_COUNT_OF(submitters); i++) {
        finish(submitters[i], 0, "");
        assert_results(keep(fc_format("run%zu", i)), broadcast_results(all));
    }
}

static const char *upload(clients some, int part, int parts) {
    return succeed("upload --type int64 --clients %s --data set --part %d --parts %d",
                   clients_file(some), part, parts);
}

static void parts_fill_a_data_set(void **state) {
    (void)state;
    const char *add_parts = "data add set --type int64 --clients set.parts";
    const char *second = upload((clients){1100, 30}, 2, 2);
    fc_test_write_file("set.parts", second);
    finish(start("%s", add_parts), 2, "it lacks 1 of the 2 parts");
    fc_test_write_file("set.parts",
                       keep(fc_format("%s%s", second, upload((clients){0, 1101}, 1, 2))));
    finish(start("%s", add_parts), 2, "the client id \"1100\" is in part 1");
    assert_string_equal(succeed("data list --json"), "[]\n");

    fc_test_write_file("set.parts",
                       keep(fc_format("%s%s", second, upload((clients){0, 1100}, 1, 2))));
    finish(start("submit jobs/plain.json --clients set.parts"), 2, "give that to `data add`");
    succeed("%s", add_parts);
    assert_string_equal(succeed("%s", add_parts), "set: 1130 clients stored already\n");
    fc_sleep_ms(10);
    succeed("gc --orphan-age 1ms");
    assert_holds((clients){0, 1130});
    finish(start("upload jobs/plain.json --clients %s --data set --part 1 --parts 1",
                 clients_file(all)),
           2, "the data set set exists already");

    remove_without_a_trace();
    finish(start("%s", add_parts), 2, "has been added or removed since the part was uploaded");
    fc_test_write_file("set.parts", upload(all, 1, 1));
    succeed("gc");
    finish(start("data remove set"), 2, "removed already");
    succeed("%s", add_parts);
    assert_holds(all);
}

static void overwrite_record(fc_bytes value) {
    fc_error err;
    fc_record record = {
        .topic = FC_TOPIC_RUNS, .key = fc_bytes_of("@set/0/DataSet"), .value = value};
    assert_ok(fc_queue_send(rig_queue(), &record, 1, &err));
}

static void a_record_that_cannot_be_read_keeps_its_pages(void **state) {
    (void)state;
    add((clients){0, 50000});
    overwrite_record(fc_bytes_of("\xC3\x01"
                                 "anewerschema"));
    fail_saying("stored by a newer fedcast", "submit jobs/plain.json --data set");
    fail_saying("stored by a newer fedcast", "data remove set");
    assert_non_null(strstr(succeed("gc --orphan-age 0s"), " 0.0 MB"));

    overwrite_record(fc_bytes_of("junk"));
    assert_non_null(strstr(succeed("data list"), "set   damaged\n"));
    fail_saying("is damaged: remove it", "submit jobs/plain.json --data set");
    assert_null(strstr(succeed("data remove set"), " 0.0 MB"));
    add(all);
    assert_holds(all);
}

static bool is_any(void *context, fc_bytes owner, int64_t newest_ms) {
    (void)context, (void)owner, (void)newest_ms;
    return true;
}

static void lost_pages_are_told_before_any_work(void **state) {
    (void)state;
    fc_error err;
    add(all);
    assert_ok(fc_queue_purge(rig_queue(), &(fc_purge){.ended = is_any}, &(uint64_t){0}, &err));
    fail_saying("is no longer whole", "submit jobs/plain.json --data set --run-id run");
    assert_null(find_run("run"));
    fail_saying("lost to the topic's retention", "data show set");
    finish(start_add(all), 1, "remove it, and add it again");
    succeed("data remove set");
    if (!rig_is_kafka()) return;

    alter_topic(rig_queue(), FC_TOPIC_CLIENTS, "retention.ms", "86400000");
    await(inspect(rig_queue()).topics[FC_TOPIC_CLIENTS].retention_ms == 86400000);
    finish(start_add(all), 2, "would delete the data set");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_name_takes_the_same_clients_again_and_no_others),
        rig_test(of_rivals_for_a_name_one_wins_whole),
        rig_test(a_killed_addition_never_shows_and_gc_frees_it),
        rig_test(gc_leaves_an_addition_that_is_under_way),
        rig_test(removing_waits_for_live_runs_and_ends_their_retries),
        rig_test(a_name_that_is_used_again_serves_its_new_clients),
        rig_test(removing_erases_the_bytes_and_only_those),
        rig_test(a_submission_and_a_removal_keep_out_of_each_others_way),
        rig_test(a_sweep_is_submitted_all_at_once),
        rig_test(parts_fill_a_data_set),
        rig_test(a_record_that_cannot_be_read_keeps_its_pages),
        rig_test(lost_pages_are_told_before_any_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
