/* What gc must spare, and what it must not. */
#include "workload.h"

#include "store/stretches.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static const clients many = {0, 100000};

/* Starts a command whose output is a pipe, and waits until it has begun to write. */
static int start_blocked(const char *command, fc_test_process **process) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    *process = start("%s --out pipe", command);
    await(poll(&(struct pollfd){reader, POLLIN, 0}, 1, 0) > 0 && find_run("r") &&
          state_of("r") == FC_RUN_SUCCEEDED);
    return reader;
}

static void assert_all_comes(int reader, fc_test_process *process) {
    fc_buffer text = {0};
    char block[65536];
    fcntl(reader, F_SETFL, 0);
    for (ssize_t size; (size = read(reader, block, sizeof block)) > 0;)
        fc_buffer_append(&text, block, (size_t)size);
    close(reader);
    unlink("pipe");
    finish(process, 0, "");
    assert_true(strcmp(fc_buffer_text(&text), broadcast_results(many)) == 0);
    fc_buffer_free(&text);
}

static void results_that_are_being_printed_are_spared(void **state) {
    (void)state;
    const char *commands[] = {
        keep(fc_format("run jobs/plain.json --clients %s --run-id r", clients_file(many))),
        "results r"};
    for (size_t i = 0; i < FC_COUNT_OF(commands); i++) {
        fc_test_process *printer;
        const int reader = start_blocked(commands[i], &printer);
        if (i > 0) fc_test_signal(printer, SIGSTOP);
        assert_non_null(strstr(succeed("gc"), "left 1 whose results are being read"));
        fc_test_signal(printer, SIGCONT);
        assert_all_comes(reader, printer);
    }

    fc_test_process *doomed;
    const int reader = start_blocked("results r", &doomed);
    kill_now(doomed);
    close(reader);
    assert_non_null(strstr(succeed("gc"), "freed 1 ended run,"));
}

/* Gives how many clients it wrote before some were on the queue. */
static int begin_submission(FILE **pipe, fc_test_process **submitter) {
    assert_int_equal(mkfifo("pipe.jsonl", 0600), 0);
    *submitter = start("submit jobs/plain.json --clients pipe.jsonl --run-id r");
    *pipe = fopen("pipe.jsonl", "we");
    assert_non_null(*pipe);
    int count = 0;
    for (; count_messages(FC_TOPIC_CLIENTS, NULL) == 0; count += many.count) {
        fputs(clients_text((clients){count, many.count}), *pipe);
        assert_int_equal(fflush(*pipe), 0);
    }
    return count;
}

static void the_pages_of_a_living_submitter_are_spared(void **state) {
    (void)state;
    FILE *pipe;
    fc_test_process *submitter;
    const int count = begin_submission(&pipe, &submitter);
    succeed("gc --orphan-age 0s");
    fclose(pipe);
    finish(submitter, 0, "");
    start_worker("all");
    assert_true(strcmp(succeed("results r --wait"), broadcast_results((clients){0, count})) == 0);
}

static void those_of_a_dead_one_go(void **state) {
    (void)state;
    FILE *pipe;
    fc_test_process *submitter;
    begin_submission(&pipe, &submitter);
    kill_now(submitter);
    fclose(pipe);
    assert_null(strstr(succeed("gc --orphan-age 0s"), " 0.0 MB"));
}

static bool pick_all(void *context, fc_bytes run, int64_t newest_ms) {
    (void)context, (void)run, (void)newest_ms;
    return true;
}

/* As a gc on another host would, to which a paused submitter is a dead one. */
static void a_submitter_that_was_taken_for_dead_makes_no_run(void **state) {
    enum { LONGER_THAN_A_HOLD_MS = 6500 };
    (void)state;
    FILE *pipe;
    fc_test_process *submitter;
    begin_submission(&pipe, &submitter);
    fc_sleep_ms(500); /* Lets it finish its write, which would lock the embedded queue. */
    fc_test_signal(submitter, SIGSTOP);
    fc_sleep_ms(LONGER_THAN_A_HOLD_MS);
    fc_error err;
    uint64_t freed = 0;
    assert_ok(fc_queue_purge(rig_queue(), &(fc_purge){.ended = pick_all}, &freed, &err));
    fc_test_signal(submitter, SIGCONT);
    fclose(pipe);
    finish(submitter, 1, "gc came by while this submission was stalled");
    assert_null(find_run("r"));
}

static void a_freed_run_keeps_its_ending_and_nothing_of_its_clients(void **state) {
    (void)state;
    fc_test_write_file(
        "job.json",
        "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\","
        "\"work\": {\"engine\": \"sql\", \"type\": \"(<x=str,s=str> -> int64)\","
        " \"query\": \"SELECT iif(x = '', 1, x) FROM input\"},"
        "\"update\": {\"engine\": \"sql\", \"type\": \"(<s=str,r=int64> -> <s=str,x=str>)\","
        " \"query\": \"SELECT s, s AS x FROM input\"}}");
    fc_test_write_file("state.json", "\"secret state\"");
    fc_test_write_file("c.jsonl", "{\"client_id\": \"a\", \"data\": \"\"}\n"
                                  "{\"client_id\": \"secret id\", \"data\": \"secret value\"}\n");
    static const char inputs[] = "job.json --server state.json --clients c.jsonl --run-id";
    succeed("run %s succeeded --on-client-error skip", inputs);
    fail_saying("secret id", "run %s failed", inputs);
    succeed("submit %s cancelled", inputs);
    succeed("cancel cancelled");
    succeed("gc");

    for (fc_run_state ending = FC_RUN_SUCCEEDED; ending <= FC_RUN_CANCELLED; ending++) {
        const char *run = fc_run_state_name(ending), *shown = succeed("status %s --json", run);
        assert_non_null(strstr(shown, keep(fc_format("\"state\":\"%s\"", run))));
        assert_null(strstr(shown, "secret"));
        fc_buffer latest = {0};
        fc_message_encode(&find_run(run)->checkpoint, &latest);
        assert_null(memmem(latest.data, latest.size, "secret", 6));
        fc_buffer_free(&latest);
    }
    assert_int_equal(find_run("succeeded")->checkpoint.checkpoint.clients_failed, 1);
    if (rig_is_kafka()) return; /* A broker drops replaced records when it next compacts. */
    assert_int_equal(WEXITSTATUS(system("grep -rq secret queue")), 1); /* NOLINT(cert-env33-c) */
}

static void write_letters(const char *path, int count) {
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    for (int i = 0; i < count; i++)
        fprintf(file, "{\"client_id\": %d, \"data\": \"%0*d\"}\n", i, i ? 100000 : 3000000, i);
    assert_int_equal(fclose(file), 0);
}

static void the_clients_that_stay_are_known_without_reading_them(void **state) {
    (void)state;
    fc_test_write_file("count.json",
                       "{\"format\": 1, \"form\": \"broadcast\", \"client_processing\": {\"type\": "
                       "\"(<c=<>,data=str> -> int64)\", \"engine\": \"sql\", \"query\": "
                       "\"SELECT length(value) FROM data\"}}");
    write_letters("letters.jsonl", 600);
    const char *before = succeed("run count.json --clients letters.jsonl --run-id ended");
    const int64_t of_ended = (int64_t)count_messages(FC_TOPIC_CLIENTS, NULL);
    succeed("submit count.json --clients letters.jsonl --run-id stays");
    succeed("data add set --job count.json --clients letters.jsonl");
    const int64_t stored = (int64_t)count_messages(FC_TOPIC_CLIENTS, NULL);

    fc_buffer stretches = {0};
    int64_t known = 0;
    fc_error err;
    fc_board board = {.queue = rig_queue()};
    assert_ok(fc_board_refresh(&board, FC_SCAN_SETTLED, &err));
    fc_board_list_stretches(&board, &stretches);
    fc_board_free(&board);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_stretch, &stretches); i++) {
        const fc_stretch *stretch = &FC_ITEMS(fc_stretch, &stretches)[i];
        known += stretch->last - stretch->first + 1;
    }
    fc_buffer_free(&stretches);
    assert_in_range(known, stored * 9 / 10, stored);

    assert_non_null(strstr(succeed("gc"), "freed 1 ended run,"));
    int64_t trimmed = 0;
    for (int32_t partition = 0; partition < RIG_PARTITIONS; partition++) {
        int64_t first, end;
        assert_ok(fc_queue_bounds(rig_queue(), FC_TOPIC_CLIENTS, partition, &first, &end, &err));
        trimmed += first;
    }
    assert_int_equal(trimmed, of_ended);
    start_worker("all");
    assert_results("stays", before);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(results_that_are_being_printed_are_spared),
        rig_test(the_pages_of_a_living_submitter_are_spared),
        rig_test(those_of_a_dead_one_go),
        rig_test(the_clients_that_stay_are_known_without_reading_them),
        rig_test(a_submitter_that_was_taken_for_dead_makes_no_run),
        rig_test(a_freed_run_keeps_its_ending_and_nothing_of_its_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
