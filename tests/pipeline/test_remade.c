/* A queue that is deleted and made again while commands have it open. */
#include "base/file.h"
#include "kafka/broker.h"
#include "workload.h"

#include <arpa/inet.h>
#include <unistd.h>

static const clients all = {0, 40};

static void submit_times(int factor) {
    fc_test_write_file(
        "job.json",
        keep(fc_format("{\"format\": 1, \"form\": \"broadcast\", \"client_processing\": {\"type\": "
                       "\"(<c=<>,x=int64> -> int64)\", \"engine\": \"sql\", \"query\": "
                       "\"SELECT %d * value FROM x\"}}",
                       factor)));
    succeed("submit job.json --run-id a --shard-size 5 --partitions %d --clients %s",
            RIG_PARTITIONS, clients_file(all));
}

static void assert_times(int factor) {
    fc_buffer wanted = {0};
    for (int n = 0; n < all.count; n++)
        fc_buffer_printf(&wanted, "{\"client_id\":\"%d\",\"result\":%d}\n", n, factor * n);
    assert_string_equal(succeed("results a --wait"), fc_buffer_text(&wanted));
    fc_buffer_free(&wanted);
}

static void delete_queue(void) {
    if (rig_is_kafka())
        delete_topics(rig_queue());
    else
        assert_int_equal(rename("queue", "deleted"), 0);
}

static bool queue_exists(void) {
    if (!rig_is_kafka()) return access("queue", F_OK) == 0;
    return !strstr(succeed("doctor"), "topics are missing");
}

/* Without a collector the run stays live, and the map worker keeps its job. */
static fc_test_process *leave_a_live(void) {
    start_stages_but("select map collect", "");
    fc_test_process *map = start_worker("map");
    submit_times(3);
    await(count_messages(FC_TOPIC_PARTIALS, NULL) >= 8);
    return map;
}

static void workers_wait_for_the_new_queue_and_use_its_job(void **state) {
    (void)state;
    fc_test_process *map = leave_a_live();
    delete_queue();
    await(has_logged(map, "waiting for the queue: the queue is gone"));
    assert_false(queue_exists());
    submit_times(5);
    start_worker("collect");
    assert_times(5);
    fc_test_signal(map, SIGTERM);
    finish(map, 0, "dropping all work");
}

static void a_worker_that_was_paused_meanwhile_uses_the_new_job(void **state) {
    (void)state;
    fc_test_process *map = leave_a_live();
    fc_test_signal(map, SIGSTOP);
    delete_queue();
    submit_times(5);
    start_worker("collect");
    fc_test_signal(map, SIGCONT);
    assert_times(5);
    assert_true(has_logged(map, "the queue is gone"));
}

static void a_worker_stops_on_a_signal_right_after_the_deletion(void **state) {
    (void)state;
    fc_test_process *worker = start_worker("all");
    submit_times(3);
    assert_times(3);
    delete_queue();
    fc_test_signal(worker, SIGTERM);
    finish(worker, 0, "stopped");
}

static bool has_printed(const fc_test_process *process, const char *words) {
    return strstr(keep(fc_test_peek(process->out)), words) != NULL;
}

/* `results` begins to once it has found its run. */
static bool catches_signals(const fc_test_process *process) {
    const char *about = keep(fc_test_read_file(keep(fc_format("/proc/%d/status", process->pid))));
    return strtoull(strstr(about, "SigCgt:") + strlen("SigCgt:"), NULL, 16) >> (SIGTERM - 1) & 1;
}

static void commands_that_wait_end_with_the_cause(void **state) {
    (void)state;
    set_trap("hold", 1, 10);
    start_worker("all");
    submit("standing", "broadcast", all, "--shard-size 5");
    fc_test_process *const waiting[] = {
        start("results standing --wait"),
        start("status standing --watch"),
        start("topic runs --follow"),
        start("run jobs/broadcast.json --shard-size 5 --clients %s", clients_file(all)),
    };
    await(catches_signals(waiting[0]) && has_printed(waiting[1], "\n") &&
          has_printed(waiting[2], "\n") && count_calls(1, 10) >= 2);
    delete_queue();
    for (size_t i = 0; i < FC_COUNT_OF(waiting); i++)
        finish(waiting[i], 1, "the queue is gone");
}

static bool serves(const fc_test_process *server, const char *path, const char *words) {
    const char *port = strrchr(keep(fc_test_peek(server->out)), ':') + 1;
    const struct sockaddr_in address = {
        AF_INET, htons((uint16_t)strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    const int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link < 0 || connect(link, (const struct sockaddr *)&address, sizeof address) != 0)
        fail_with("cannot reach the dashboard");
    dprintf(link, "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n", path);
    char reply[4096] = {0};
    assert_true(recv(link, reply, sizeof reply - 1, MSG_WAITALL) > 0);
    close(link);
    return strstr(reply, words) != NULL;
}

static void serve_shows_the_outage_and_then_the_new_queue(void **state) {
    (void)state;
    submit("old", "plain", all, "");
    fc_test_process *server = start("serve --listen 127.0.0.1:0");
    await(has_printed(server, "\n") && serves(server, "/api/runs", "\"old\""));
    delete_queue();
    /* The second message is from opening it again, which must not pass for an empty queue. */
    await(serves(server, "/api/runs", rig_is_kafka() ? "does not exist" : "No such file"));
    assert_true(serves(server, "/healthz", " 503 "));
    submit("new", "plain", all, "");
    await(serves(server, "/api/runs", "\"new\""));
    assert_false(serves(server, "/api/runs", "\"old\""));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(workers_wait_for_the_new_queue_and_use_its_job),
        rig_test(a_worker_that_was_paused_meanwhile_uses_the_new_job),
        rig_test(a_worker_stops_on_a_signal_right_after_the_deletion),
        rig_test(commands_that_wait_end_with_the_cause),
        rig_test(serve_shows_the_outage_and_then_the_new_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
