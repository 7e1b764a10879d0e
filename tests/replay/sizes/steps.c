#include "steps.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "messages/exchange.h"
#include "store/board.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

enum { PATIENCE_MS = 120000, POLL_MS = 10, MOST_WORDS = 40 };

/* `record` reads whole topics, so a namespace is left once its runs' states add up to this. */
#define FULL_BYTES ((int64_t)(8 * FC_MIB))

typedef struct command {
    const char *words[MOST_WORDS];
    size_t count;
    char numbers[3][16];
} command;

static void add_words(command *c, const char *const *words) {
    for (; *words; words++) {
        assert_true(c->count + 1 < MOST_WORDS);
        c->words[c->count++] = *words;
    }
}

static void add_queue(command *c, const test_queue *on, const char *name_space) {
    add_words(c, on->brokers ? ARGS("--brokers", on->brokers) : ARGS("--queue", "queue"));
    add_words(c, ARGS("--namespace", name_space));
}

static void begin_submission(command *c, const char *verb, const trial *t, const char *run) {
    const int32_t numbers[] = {trial_rounds(t), t->shard_size, t->clients};
    for (size_t i = 0; i < FC_COUNT_OF(numbers); i++)
        snprintf(c->numbers[i], sizeof c->numbers[i], "%" PRId32, numbers[i]);
    add_words(c, ARGS(verb, "job.json", "--server", "server.json", "--clients", "clients.jsonl",
                      "--rounds", c->numbers[0], "--shard-size", c->numbers[1], "--run-id", run));
    if (t->is_sampled) add_words(c, ARGS("--cohort", c->numbers[2]));
    if (t->has_blank_clients) add_words(c, ARGS("--on-client-error", "skip"));
    if (t->select == LOOKUP) add_words(c, ARGS("--db", "slices.db"));
}

static void assert_same(const char *what, const char *got, const fc_buffer *expected) {
    size_t at = 0;
    while (at < expected->size && got[at] == (char)expected->data[at])
        at++;
    if (at < expected->size || got[at])
        fail_with("%s differs at byte %zu of %zu, where it has: %.60s", what, at, expected->size,
                  got + at);
}

/* The command is `run` or `results`. */
static void assert_results(command c, const trial *t, const expectation *expected) {
    unlink("state.json");
    if (t->form != BROADCAST) add_words(&c, ARGS("--state-out", "state.json"));
    char *text = fc_test_run_ok(c.words, NULL);
    assert_same(c.words[0], text, &expected->output);
    free(text);
    if (t->form == BROADCAST) return;
    text = fc_test_read_file("state.json");
    assert_same("the saved state", text, &expected->state);
    free(text);
}

void steps_run_plainly(const trial *t, expectation *expected) {
    trial_write(t);
    trial_compute(t, expected);
    char *run = fc_format("plain-%016" PRIx64, fc_random_nonce());
    command c = {0};
    begin_submission(&c, "run", t, run);
    /* With one worker, timing has no say in which slices are asked for. */
    add_words(&c, ARGS("--workers", "1", "--record", PLAIN_RECORDING));
    assert_results(c, t, expected);
    free(run);
}

static void open_queue(test_queue *on) {
    on->name_space = fc_format("sizes-%016" PRIx64, fc_random_nonce());
    on->copy_name_space = fc_format("%s-copy", on->name_space);
    const fc_queue_options options = {.brokers = on->brokers,
                                      .folder = on->brokers ? NULL : "queue",
                                      .name_space = on->name_space,
                                      .partitions = 3};
    fc_error err;
    assert_ok(fc_queue_open(&options, &on->queue, &err));
    if (access("slices.db", F_OK) != 0) fc_test_write_file("slices.db", "");
    command c = {0};
    add_words(&c, ARGS("worker", "--stage", "all", "--workers", "2", "--plugin-dir", ".", "--db",
                       "slices.db", "--cache-mb", "1"));
    add_queue(&c, on, on->name_space);
    on->worker = fc_test_start(c.words, NULL);
}

void test_queue_close(test_queue *on) {
    if (!on->queue) return;
    fc_test_signal(&on->worker, SIGTERM);
    fc_test_outcome ended = fc_test_wait(&on->worker, PATIENCE_MS);
    if (ended.status != 0) fail_with("the worker's exit status is %d: %s", ended.status, ended.err);
    fc_test_outcome_free(&ended);
    fc_queue_close(on->queue);
    fc_folder_remove("queue");
    free(on->name_space);
    free(on->copy_name_space);
    on->queue = NULL;
    on->bytes = 0;
}

/* A run of several shards has then committed some of the held round. */
static void await_progress(test_queue *on, const trial *t, const char *run,
                           const fc_test_process *process) {
    fc_board board = {.queue = on->queue};
    const int64_t least_shard = t->plan[FIRST_HELD] > 0;
    for (const int64_t deadline_ms = fc_monotonic_ms() + PATIENCE_MS;; fc_sleep_ms(POLL_MS)) {
        fc_error err;
        assert_ok(fc_board_refresh(&board, FC_SCAN_VISIBLE, &err));
        const fc_run_entry *entry = fc_board_find(&board, fc_bytes_of(run));
        if (entry &&
            entry->checkpoint.round == fc_exchange_of(&entry->run.record, t->plan[HELD_ROUND], 0) &&
            entry->checkpoint.checkpoint.next_shard >= least_shard)
            break;
        if (fc_monotonic_ms() > deadline_ms)
            fail_with("the run did not reach its held round: %s", fc_test_peek(process->err));
    }
    fc_board_free(&board);
}

static bool contains(const char *text, const fc_buffer *part) {
    return memmem(text, strlen(text), part->data, part->size) != NULL;
}

static void assert_shows_client(const char *const *words, const expectation *expected) {
    char *shown = fc_test_run_ok(words, NULL);
    if (!contains(shown, &expected->inputs) || !contains(shown, &expected->result))
        fail_with("%s showed other values: %.300s", words[0], shown);
    free(shown);
}

static void debug_client(const test_queue *on, const trial *t, const expectation *expected,
                         const char *run) {
    char *client = fc_format("c%" PRId32, trial_chosen_client(t));
    command c = {0};
    add_words(&c, ARGS("debug", run, "--client", client, "--plugin-dir", ".", "--full"));
    if (t->form == STEPS) add_words(&c, ARGS("--step", "train"));
    if (t->select == LOOKUP) add_words(&c, ARGS("--db", "slices.db"));
    add_queue(&c, on, on->name_space);
    assert_shows_client(c.words, expected);
    free(client);
}

/* Without a recording, the run frees its rounds as it goes. */
static void kill_and_resume(test_queue *on, const trial *t, const expectation *expected,
                            const char *recording) {
    char *run = fc_format("resumed-%" PRId64, on->runs++);
    command c = {0};
    begin_submission(&c, "run", t, run);
    add_words(&c, ARGS("--workers", "2"));
    add_queue(&c, on, on->name_space);
    if (recording) add_words(&c, ARGS("--record", recording));

    fc_test_write_file(HOLD_FILE, "");
    fc_test_process process = fc_test_start(c.words, NULL);
    await_progress(on, t, run, &process);
    fc_test_signal(&process, SIGKILL);
    fc_test_outcome killed = fc_test_wait(&process, PATIENCE_MS);
    if (killed.status != 128 + SIGKILL) fail_with("the run ended by itself: %s", killed.err);
    fc_test_outcome_free(&killed);
    assert_int_equal(unlink(HOLD_FILE), 0);

    assert_results(c, t, expected);
    debug_client(on, t, expected, run);
    free(run);
}

static void submit_and_record(test_queue *on, const trial *t, const expectation *expected,
                              const char *recording) {
    char *run = fc_format("standing-%" PRId64, on->runs++);
    command submit = {0}, results = {0}, record = {0};
    begin_submission(&submit, "submit", t, run);
    add_words(&submit, ARGS("--keep"));
    add_words(&results, ARGS("results", run, "--wait"));
    add_words(&record, ARGS("record", run, "--out", recording));
    add_queue(&submit, on, on->name_space);
    add_queue(&results, on, on->name_space);
    add_queue(&record, on, on->name_space);

    free(fc_test_run_ok(submit.words, NULL));
    assert_results(results, t, expected);
    free(fc_test_run_ok(record.words, NULL));
    free(run);
}

static void load_and_read(const test_queue *on, const trial *t, const expectation *expected,
                          const char *recording) {
    command load = {0}, results = {0};
    add_words(&load, ARGS("load", recording, "--partitions", "2"));
    add_queue(&load, on, on->copy_name_space);
    char *run = fc_test_run_ok(load.words, NULL);
    run[strcspn(run, "\n")] = '\0';
    add_words(&results, ARGS("results", run));
    add_queue(&results, on, on->copy_name_space);
    assert_results(results, t, expected);
    free(run);
}

static void assert_agrees(const char *recording, const char *stage) {
    fc_test_run_fails(ARGS("replay", recording, "--plugin-dir", ".", "--stage", stage), NULL, 0,
                      "gives what was recorded");
}

static void assert_differs(const char *recording, const char *stage, const char *const *places) {
    fc_test_outcome got =
        fc_test_run(ARGS("replay", recording, "--job", "changed.json", "--stage", stage), NULL);
    for (; *places; places++) {
        if (got.status != 1 || !strstr(got.out, *places))
            fail_with("a changed %s stage did not differ in \"%s\": exit status %d\n%s%s", stage,
                      *places, got.status, got.out, got.err);
    }
    fc_test_outcome_free(&got);
}

static void replay_changed_steps(const trial *t, const char *recording) {
    static const char kept[] = "round 1: step train: client \"c0\": new_client_state: recorded",
                      row[] = "round 1: step train: key 0: row: recorded";
    /* Many rows would crowd it out. */
    const char *output = t->plan[KEYS] == 1 ? "round 1: step evaluate: output: recorded" : NULL;
    assert_differs(recording, "context", ARGS("round 2: step evaluate: context.text: recorded"));
    assert_differs(recording, "map", ARGS(kept));
    assert_differs(recording, "collect", ARGS(row, output));
    assert_differs(recording, "all", ARGS(kept, row, output));
}

static void replay_stages(const trial *t, const char *recording) {
    assert_agrees(recording, "context");
    assert_agrees(recording, "fanout");
    if (t->select) assert_agrees(recording, "select");
    assert_agrees(recording, "map");
    assert_agrees(recording, "collect");
    if (t->form == STEPS) {
        replay_changed_steps(t, recording);
        return;
    }

    assert_differs(recording, "context", ARGS("round 1: context.text: recorded"));
    if (t->select == SELECT_FN) assert_differs(recording, "select", ARGS(": slice: recorded"));
    if (t->form == BROADCAST) {
        assert_differs(recording, "map", ARGS("client \"c0\": result: recorded"));
        assert_differs(recording, "all", ARGS("client \"c0\": result: recorded"));
        return;
    }
    const char *const *round = ARGS("round 2: output: recorded", "round 2: state.text: recorded");
    assert_differs(recording, "map", ARGS("round 1: shard 0: aggregate"));
    assert_differs(recording, "collect", round);
    assert_differs(recording, "all", round);
}

static void replay_client(const trial *t, const expectation *expected, const char *recording) {
    static const char *const places[] = {"result: recorded", ": aggregate", ": aggregate",
                                         "new_client_state: recorded"};
    char *client = fc_format("c%" PRId32, trial_chosen_client(t));
    char *round = fc_format("%" PRId32, trial_rounds(t));
    assert_shows_client(ARGS("replay", recording, "--plugin-dir", ".", "--client", client,
                             "--round", round, "--full"),
                        expected);
    fc_test_run_fails(ARGS("replay", recording, "--job", "changed.json", "--client", client), NULL,
                      1, places[t->form]);
    free(round);
    free(client);
}

void steps_take_all(test_queue *on, const trial *t, const expectation *expected) {
    static const char *const recordings[] = {"resumed", "standing", PLAIN_RECORDING};
    if (on->bytes > FULL_BYTES) test_queue_close(on);
    if (!on->queue) open_queue(on);
    on->bytes += t->plan[STATE];

    fc_random random = {t->seed};
    kill_and_resume(on, t, expected, recordings[0]);
    if (t->form != BROADCAST && fc_random_below(&random, 3) == 0)
        kill_and_resume(on, t, expected, NULL);
    submit_and_record(on, t, expected, recordings[1]);

    /* Only the first two came through the queue under test. */
    const char *chosen = recordings[fc_random_below(&random, on->brokers ? 2 : 3)];
    for (size_t i = 0; i < FC_COUNT_OF(recordings); i++) {
        if (i < 2 || recordings[i] == chosen) assert_agrees(recordings[i], "all");
    }
    replay_stages(t, chosen);
    replay_client(t, expected, chosen);
    load_and_read(on, t, expected, chosen);
}
