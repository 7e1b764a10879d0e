#include "rig.h"

#include "kafka/broker.h"

#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PROCESSES = 256, MOST_WORDS = 40, POLL_MS = 20, HANG_MS = 240000 };

static struct {
    const char *brokers; /* NULL for the embedded queue. */
    const char *preload; /* As it was before any test changed it. */
    const char *name_space;
    fc_board board;
    fc_test_process processes[MOST_PROCESSES];
    size_t process_count;
    fc_buffer kept; /* char * */
} rig;

void rig_choose_queue(int argc, char **argv) {
    rig.preload = getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "";
    static printed_line address;
    const char *choice = argc > 1 ? argv[1] : "embedded";
    if (strcmp(choice, "kafka") == 0) rig.brokers = shared_brokers();
    if (strcmp(choice, "own-cluster") == 0) {
        address = own_cluster("address");
        rig.brokers = address.text;
    }
    if (argc > 2) cmocka_set_test_filter(argv[2]);
}

bool rig_is_kafka(void) {
    return rig.brokers != NULL;
}

const char *keep(char *text) {
    *FC_PUSH(char *, &rig.kept) = text;
    return text;
}

int rig_set_up(void **state) {
    if (fc_test_enter_folder(state) != 0) return -1;
    fc_queue_options options = fresh_options(rig.brokers);
    options.folder = rig.brokers ? NULL : "queue";
    options.partitions = RIG_PARTITIONS;
    rig.name_space = options.name_space;
    rig.board = (fc_board){.queue = open_queue(options)};

    setenv("FEDCAST_BROKERS", rig.brokers ? rig.brokers : "", 1);
    setenv("FEDCAST_QUEUE", rig.brokers ? "" : "queue", 1);
    setenv("FEDCAST_NAMESPACE", options.name_space, 1);
    setenv("FEDCAST_KAFKA_SESSION_TIMEOUT_MS", keep(fc_format("%d", RIG_SESSION_MS)), 1);
    unsetenv("FEDCAST_CONFIG");
    unsetenv("PROBE_PAUSE_MS");
    setenv("LD_PRELOAD", rig.preload, 1);
    return symlink(FC_BINARY_DIR "/tests/pipeline/jobs", "jobs");
}

int rig_tear_down(void **state) {
    for (size_t i = 0; i < rig.process_count; i++) {
        if (rig.processes[i].pid > 0) kill_now(&rig.processes[i]);
    }
    rig.process_count = 0;
    if (rig.brokers) delete_topics(rig.board.queue);
    fc_board_free(&rig.board);
    fc_queue_close(rig.board.queue);
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, &rig.kept); i++)
        free(FC_ITEMS(char *, &rig.kept)[i]);
    fc_buffer_free(&rig.kept);
    return fc_test_leave_folder(state);
}

static void print_logs(void) {
    for (size_t i = 0; i < rig.process_count; i++) {
        const fc_test_process *process = &rig.processes[i];
        if (process->pid > 0)
            fprintf(stderr, "process %d:\n%s", (int)process->pid, keep(fc_test_peek(process->err)));
    }
}

void rig_pause(int64_t began_ms, const char *file, int line, const char *condition) {
    fc_sleep_ms(POLL_MS);
    if (fc_monotonic_ms() - began_ms < HANG_MS) return;
    print_logs();
    fc_test_fail(file, line, "waited in vain for %s", condition);
}

fc_test_process *start(const char *command, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, command);
    vsnprintf(line, sizeof line, command, arguments);
    va_end(arguments);

    const char *words[MOST_WORDS + 1] = {0};
    char *rest = line;
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = strtok_r(rest, " ", &rest);
    if (rig.process_count == MOST_PROCESSES) fail_with("too many processes");
    rig.processes[rig.process_count] = fc_test_start(words, NULL);
    return &rig.processes[rig.process_count++];
}

fc_test_process *start_worker(const char *stage) {
    return start("worker --stage %s --workers 1 --plugin-dir jobs --patience 500ms %s", stage,
                 access("server.db", F_OK) == 0 ? "--db server.db" : "");
}

void start_stages_but(const char *left_out, const char *options) {
    static const char *const stages[] = {"context", "fanout", "select", "map", "collect"};
    for (size_t i = 0; i < FC_COUNT_OF(stages); i++) {
        if (!strstr(left_out, stages[i]))
            start("worker --stage %s --workers 1 --plugin-dir jobs %s", stages[i], options);
    }
}

bool has_logged(const fc_test_process *process, const char *words) {
    char *log = fc_test_peek(process->err);
    const bool found = strstr(log, words) != NULL;
    free(log);
    return found;
}

bool has_exited(const fc_test_process *process) {
    siginfo_t about = {0};
    waitid(P_PID, (id_t)process->pid, &about, WEXITED | WNOHANG | WNOWAIT);
    return about.si_pid != 0;
}

void kill_now(fc_test_process *process) {
    fc_test_signal(process, SIGKILL);
    fc_test_outcome outcome = fc_test_wait(process, HANG_MS);
    fc_test_outcome_free(&outcome);
}

const char *finish(fc_test_process *process, int status, const char *words) {
    await(has_exited(process));
    const fc_test_outcome outcome = fc_test_wait(process, HANG_MS);
    if (!strstr(keep(outcome.err), words) || outcome.status != status) {
        print_logs();
        fail_with("expected exit status %d and \"%s\", but got %d: %s", status, words,
                  outcome.status, outcome.err);
    }
    return keep(outcome.out);
}

fc_queue *rig_queue(void) {
    return rig.board.queue;
}

const char *rig_namespace(void) {
    return rig.name_space;
}

const fc_run_entry *find_run(const char *run) {
    fc_error err;
    assert_ok(fc_board_refresh(&rig.board, FC_SCAN_VISIBLE, &err));
    return fc_board_find(&rig.board, fc_bytes_of(run));
}

static const fc_run_entry *require_run(const char *run) {
    fc_error err;
    const fc_run_entry *entry;
    assert_ok(fc_board_require(&rig.board, run, &entry, &err));
    return entry;
}

fc_run_state state_of(const char *run) {
    return fc_run_entry_state(require_run(run));
}

int64_t clients_done(const char *run) {
    return require_run(run)->checkpoint.checkpoint.clients_done;
}

typedef struct tally {
    bool (*test)(const fc_message *message);
    const char *run; /* If set, only this run's output counts, and it must come in order. */
    int64_t count;
    bool is_out_of_order;
} tally;

static bool count_message(void *context, const fc_record *record) {
    tally *self = context;
    fc_message message = {0};
    fc_error foreign;
    if (fc_message_decode(record->value, &message, &foreign) != FC_OK) {
        /* A test has planted it. */
    } else if (!self->run) {
        self->count += !self->test || self->test(&message);
    } else if (message.kind == FC_MESSAGE_OUTPUT && strcmp(message.run, self->run) == 0) {
        self->is_out_of_order |= message.output.sequence != self->count;
        self->count += message.output.chunk + 1 == message.output.chunks;
    }
    fc_message_free(&message);
    return true;
}

static void tally_topic(fc_topic topic, tally *self) {
    fc_error err;
    for (int32_t partition = 0; partition < fc_queue_partitions(rig_queue(), topic); partition++) {
        fc_scan scan = {.topic = topic, .partition = partition, .reach = FC_SCAN_VISIBLE};
        assert_ok(fc_queue_scan(rig_queue(), &scan, count_message, self, &err));
    }
}

size_t count_messages(fc_topic topic, bool (*test)(const fc_message *message)) {
    tally messages = {.test = test};
    tally_topic(topic, &messages);
    return (size_t)messages.count;
}

void assert_results(const char *run, const char *expected) {
    assert_string_equal(succeed("results %s --wait", run), expected);
    tally parts = {.run = run};
    tally_topic(FC_TOPIC_OUTPUT, &parts);
    assert_false(parts.is_out_of_order);
    assert_int_equal(parts.count, require_run(run)->checkpoint.checkpoint.outputs);
}

static bool status_says(const char *run, const char *words) {
    char *shown = fc_test_run_ok(ARGS("status", run), NULL);
    const char *waiting = strstr(shown, "waiting");
    const bool says = waiting && strstr(waiting, words);
    free(shown);
    return says;
}

void await_waiting(const char *run, const char *words) {
    await(status_says(run, words));
}
