/* What only Kafka has: sessions that expire, and brokers that cannot be reached. */
#include "workload.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/* The sleeper wakes with old records in hand, after another has taken its place. In the end it must
 * finish the run alone. */
static void outlast_a_pause(const char *stage) {
    const clients all = {0, 40};
    set_trap("hold", 2, 20);
    set_trap("hold", 4, 20);
    set_trap("hold", 6, 20);
    fc_test_process *sleeper = start_worker(stage);
    submit("run", "rounds", all, "--rounds 7 --shard-size 10");
    first_call(2, 20);
    fc_test_signal(sleeper, SIGSTOP);
    clear_trap("hold", 2, 20);

    fc_test_process *successor =
        start("worker --stage %s --plugin-dir jobs --drain-timeout 0s", stage);
    first_call(4, 20);
    fc_test_signal(sleeper, SIGCONT);
    clear_trap("hold", 4, 20);
    first_call(6, 20);
    fc_test_signal(successor, SIGTERM);
    finish(successor, 0, "stopped");
    clear_trap("hold", 6, 20);
    assert_results("run", rounds_results(all, 7));
}

static void a_worker_of_every_stage_is_paused_past_its_session(void **state) {
    (void)state;
    outlast_a_pause("all");
}

static void a_collector_is_paused_past_its_session(void **state) {
    (void)state;
    start_stages_but("collect select", "");
    outlast_a_pause("collect");
}

static void a_client_computes_for_longer_than_the_poll_interval(void **state) {
    (void)state;
    const clients all = {0, 10};
    const char *options = keep(fc_format("-X max.poll.interval.ms=%d", RIG_SESSION_MS));
    start_stages_but("map select", "--patience 10m");
    fc_test_process *maps[2];
    for (size_t i = 0; i < FC_COUNT_OF(maps); i++)
        maps[i] = start("worker --stage map --workers 1 --plugin-dir jobs %s", options);
    await_map_workers(maps, 2);

    set_trap("hold", 1, 5);
    submit("run", "broadcast", all, "--shard-size 10");
    first_call(1, 5);
    fc_sleep_ms(RIG_SESSION_MS * 3 / 2);
    clear_trap("hold", 1, 5);
    assert_results("run", broadcast_results(all));
    /* Had the worker been thrown out of its group, the other would have had the task too. */
    assert_int_equal(count_calls(1, 5), 1);
}

static void an_unreachable_broker_is_reported(void **state) {
    (void)state;
    /* Bound but not listening: the port is ours, and refuses everyone. */
    const int closed = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    assert_int_equal(bind(closed, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(closed, (struct sockaddr *)&address, &size), 0);
    const char *brokers = keep(fc_format("127.0.0.1:%d", ntohs(address.sin_port)));

    const char *file = clients_file((clients){0, 3});
    fc_test_process *commands[] = {
        start("run jobs/plain.json --clients %s --out out.jsonl --brokers %s", file, brokers),
        start("submit jobs/plain.json --clients %s --brokers %s", file, brokers),
        start("results run --wait --brokers %s", brokers),
    };
    fc_test_process *worker = start("worker --stage map --brokers %s", brokers);
    const char *words = keep(fc_format("%s is unreachable", brokers));
    for (size_t i = 0; i < FC_COUNT_OF(commands); i++)
        assert_string_equal(finish(commands[i], 1, words), "");
    assert_int_not_equal(access("out.jsonl", F_OK), 0);
    await(has_logged(worker, " warning ")); /* It tries again, unlike the others. */
    finish(worker, 1, words);
    close(closed);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_worker_of_every_stage_is_paused_past_its_session),
        rig_test(a_collector_is_paused_past_its_session),
        rig_test(a_client_computes_for_longer_than_the_poll_interval),
        rig_test(an_unreachable_broker_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
