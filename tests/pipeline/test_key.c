/* The run's key, seen through the draws of drawing_engine.c. */
#include "workload.h"

#include "base/file.h"
#include "store/payload.h"

#include <sys/stat.h>
#include <unistd.h>

#define PAIR "<a=int64,b=int64>"

enum { CLIENTS = 6, SHARDS = 3, ROUNDS = 2, DRAW_DIGITS = 16 };

static const struct {
    const char *name, *type;
    size_t calls; /* In a run of CLIENTS, SHARDS and ROUNDS. */
} parts[] = {
    {"initialize", "( -> int64)", 1},
    {"prepare", "(int64 -> int64)", ROUNDS},
    {"work", "(" PAIR " -> int64)", (size_t)ROUNDS *CLIENTS},
    {"zero", "( -> int64)", (size_t)ROUNDS *SHARDS},
    {"accumulate", "(" PAIR " -> int64)", (size_t)ROUNDS *CLIENTS},
    {"merge", "(" PAIR " -> int64)", (size_t)ROUNDS *(SHARDS - 1)},
    {"report", "(int64 -> int64)", ROUNDS},
    {"update", "(" PAIR " -> " PAIR ")", ROUNDS},
};

static const char usual[] = "job.json --clients usual.jsonl --rounds 2 --shard-size 2";

static int set_up(void **state) {
    if (rig_set_up(state) != 0) return -1;
    fc_buffer job = {0};
    fc_buffer_append_text(&job, "{\"format\": 1, \"form\": \"mapreduce\"");
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++) {
        fc_test_write_file(parts[i].name, parts[i].name);
        fc_buffer_printf(
            &job, ", \"%s\": {\"type\": \"%s\", \"engine\": \"tensorflow\", \"graph\": \"%s\"}",
            parts[i].name, parts[i].type, parts[i].name);
    }
    fc_buffer_append_text(&job, "}");
    fc_test_write_file("job.json", fc_buffer_text(&job));
    fc_buffer_free(&job);
    fc_test_write_file("usual.jsonl", clients_text((clients){0, CLIENTS}));
    unsetenv("DRAWING_VERSION");
    return setenv("FEDCAST_HOST", DRAWING_HOST, 1);
}

#define key_test(test) cmocka_unit_test_setup_teardown(test, set_up, rig_tear_down)

typedef struct drawn {
    const char *output, *draws;
} drawn;

static drawn run_with(const char *inputs, const char *options) {
    unlink("draws");
    const char *output = succeed("run %s %s", inputs, options);
    return (drawn){output, keep(fc_test_read_file("draws"))};
}

static size_t count_in(const char *text, fc_bytes sought) {
    size_t count = 0;
    for (; (text = memmem(text, strlen(text), sought.data, sought.size)); text++)
        count++;
    return count;
}

/* How often the draws of `part` in one run come up anywhere in another. */
static size_t count_shared(drawn one, const char *part, drawn other) {
    size_t shared = 0;
    for (const char *line = one.draws, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (strncmp(line, part, strlen(part)) == 0)
            shared +=
                count_in(other.draws, (fc_bytes){(const uint8_t *)end - DRAW_DIGITS, DRAW_DIGITS});
    }
    return shared;
}

static void every_call_draws_its_own_and_every_run_anew(void **state) {
    (void)state;
    const drawn first = run_with(usual, ""), second = run_with(usual, "");
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++)
        assert_int_equal(count_shared(first, parts[i].name, first), parts[i].calls);
    assert_int_equal(count_shared(first, "", second), 0);
}

static void a_seed_fixes_the_clients_draws_and_never_the_servers(void **state) {
    (void)state;
    const drawn first = run_with(usual, "--seed 0"), second = run_with(usual, "--seed 0");
    assert_int_equal(count_shared(first, "work", second), ROUNDS * CLIENTS);
    assert_int_equal(count_shared(first, "", second), ROUNDS * CLIENTS);
    assert_int_equal(count_shared(first, "", run_with(usual, "--seed 1")), 0);
}

static void one_key_file_repeats_a_run_wherever_it_runs(void **state) {
    (void)state;
    const mode_t mask = umask(0);
    const char *expected = run_with(usual, "--key-file key --workers 1").output;
    umask(mask);
    struct stat about;
    assert_int_equal(stat("key", &about), 0);
    assert_int_equal(about.st_mode & 0777, 0600);

    assert_string_equal(run_with(usual, "--key-file key --workers 3 --queue other").output,
                        expected);
    start("worker --stage all --allow-tensorflow");
    succeed("submit %s --key-file key --run-id standing", usual);
    assert_results("standing", expected);
    assert_string_not_equal(run_with(usual, "--key-file another").output, expected);
}

static void one_key_file_never_gives_two_runs_the_same_draw(void **state) {
    (void)state;
    const drawn first = run_with(usual, "--key-file key --state-out state.json");
    fc_test_write_file("zero.json", "0");
    static const char *const changes[] = {"--server state.json", "--server zero.json", "--cohort 5",
                                          "--on-client-error skip"};
    for (size_t i = 0; i < FC_COUNT_OF(changes); i++) {
        const drawn other = run_with(usual, keep(fc_format("--key-file key %s", changes[i])));
        assert_int_equal(count_shared(first, "", other), 0);
    }
    fc_test_write_file("usual.jsonl", keep(fc_format("%s{\"client_id\": 5, \"data\": 0}\n",
                                                     clients_text((clients){0, CLIENTS - 1}))));
    assert_int_equal(count_shared(first, "", run_with(usual, "--key-file key")), 0);
}

static bool has_drawn(const char *words) {
    return access("draws", F_OK) == 0 && strstr(keep(fc_test_read_file("draws")), words);
}

static void a_fresh_key_stays_with_the_run_through_a_kill_and_a_replay(void **state) {
    (void)state;
    fc_test_write_file("hold.2", "");
    fc_test_process *doomed = start("run %s --run-id r --record recording", usual);
    await(has_drawn("work 2"));
    kill_now(doomed);
    const drawn before = {.draws = keep(fc_test_read_file("draws"))};
    assert_int_equal(unlink("hold.2"), 0);

    const drawn after = run_with(usual, "--run-id r --record recording");
    assert_int_equal(count_shared(before, "prepare 2", after), 1);
    assert_true(count_shared(before, "work 2", after) > 0);
    assert_int_equal(count_shared(after, "initialize", after), 0);
    static const char *const ways[] = {"", "--stage context", "--stage map", "--stage collect"};
    for (size_t i = 0; i < FC_COUNT_OF(ways); i++)
        finish(start("replay recording %s", ways[i]), 0, "gives what was recorded");
    unlink("draws");
    succeed("replay recording --client 3 --round 2");
    const drawn replayed = {.draws = keep(fc_test_read_file("draws"))};
    const size_t calls = count_in(replayed.draws, fc_bytes_of("work 2"));
    assert_true(calls > 0);
    assert_int_equal(count_shared(replayed, "work", after), calls);
}

static void rivals_with_fresh_keys_make_one_run(void **state) {
    (void)state;
    fc_test_process *rivals[3];
    for (size_t i = 0; i < FC_COUNT_OF(rivals); i++)
        rivals[i] = start("submit %s --run-id r", usual);
    for (size_t i = 0; i < FC_COUNT_OF(rivals); i++)
        assert_string_equal(finish(rivals[i], 0, ""), "r\n");
}

static void nothing_that_is_printed_tells_the_key_or_the_seed(void **state) {
    (void)state;
    fc_test_process *worker = start("worker --stage all --allow-tensorflow");
    succeed("submit %s --key-file key --seed 987654321 --run-id r", usual);
    succeed("results r --wait");
    fc_buffer shown = {0}, scratch = {0};
    fc_buffer_append_text(&shown, succeed("status r --json"));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        fc_buffer_append_text(&shown, succeed("topic %s", fc_topic_name(topic)));
    fc_buffer_append_text(&shown, keep(fc_test_peek(worker->err)));

    const fc_run_record *run = &find_run("r")->run.record;
    const fc_shelf shelf = {.queue = rig_queue(), .topic = FC_TOPIC_BLOBS, .run = "r"};
    fc_bytes key;
    fc_error err;
    assert_ok(fc_payload_load(&shelf, &run->key, &scratch, &key, &err));
    const char *secrets[] = {
        "987654321",
        keep(fc_format("%.16s", keep(fc_test_read_file("key")))),
        keep(fc_format("%02x%02x%02x%02x%02x", key.data[0], key.data[1], key.data[2], key.data[3],
                       key.data[4])),
        keep(fc_format("%lld", (long long)run->key.digest)),
    };
    assert_non_null(strstr(fc_buffer_text(&shown), "\"kind\":\"Run\""));
    assert_null(memmem(shown.data, shown.size, key.data, 8));
    for (size_t i = 0; i < FC_COUNT_OF(secrets); i++)
        assert_null(strstr(fc_buffer_text(&shown), secrets[i]));
    fc_buffer_free(&shown);
    fc_buffer_free(&scratch);
}

static void a_released_key_file_and_recording_give_the_same_draws(void **state) {
    (void)state;
    assert_int_equal(symlink(FC_SOURCE_DIR "/tests/fixtures/draws-v2", "stored"), 0);
    finish(start("replay stored/recording"), 0, "gives what was recorded");
    assert_string_equal(run_with(usual, "--key-file stored/key").output,
                        keep(fc_test_read_file("stored/output.jsonl")));
}

static void a_short_key_file_is_refused_and_left_alone(void **state) {
    (void)state;
    fc_test_write_file("key", "42\n");
    finish(start("run %s --key-file key", usual), 2, "key has 3 bytes, and a key needs 32");
    assert_string_equal(keep(fc_test_read_file("key")), "42\n");
}

static void a_run_is_not_resumed_with_another_engine(void **state) {
    (void)state;
    fc_test_write_file("hold.2", "");
    fc_test_process *doomed = start("run %s --run-id r", usual);
    await(has_drawn("work 2"));
    kill_now(doomed);
    assert_int_equal(unlink("hold.2"), 0);
    setenv("DRAWING_VERSION", "2.0", 1);
    finish(start("run %s --run-id r", usual), 2, "needs TensorFlow 1.0, not 2.0");
    unsetenv("DRAWING_VERSION");
    succeed("run %s --run-id r", usual);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        key_test(every_call_draws_its_own_and_every_run_anew),
        key_test(a_seed_fixes_the_clients_draws_and_never_the_servers),
        key_test(one_key_file_repeats_a_run_wherever_it_runs),
        key_test(one_key_file_never_gives_two_runs_the_same_draw),
        key_test(a_fresh_key_stays_with_the_run_through_a_kill_and_a_replay),
        key_test(rivals_with_fresh_keys_make_one_run),
        key_test(nothing_that_is_printed_tells_the_key_or_the_seed),
        key_test(a_released_key_file_and_recording_give_the_same_draws),
        key_test(a_short_key_file_is_refused_and_left_alone),
        key_test(a_run_is_not_resumed_with_another_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
