/* Drives real fedcast processes. Each test gets a folder, in which `jobs` holds the test jobs, and
 * an empty queue, which the environment names to every command. Commands are printf formats for
 * words parted by spaces. Anything that goes wrong fails the test. */
#ifndef FC_TESTS_PIPELINE_RIG_H
#define FC_TESTS_PIPELINE_RIG_H

#include "base/clock.h"
#include "store/board.h"
#include "support/cli.h"

#include <signal.h>

enum {
    RIG_PARTITIONS = 4,
    RIG_SESSION_MS = 6000, /* The least that a broker allows by default. */
};

/* The program's arguments are `embedded`, `kafka` or `own-cluster`, and optionally a pattern for
 * the names of the tests to run. */
void rig_choose_queue(int argc, char **argv);
bool rig_is_kafka(void);

/* Tearing down ends every process that is left, even after a failure. */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* Waits for a condition. The limit is only there to end a test that hangs. */
#define await(condition)                                                                           \
    for (const int64_t began_ms = fc_monotonic_ms(); !(condition);)                                \
    rig_pause(began_ms, __FILE__, __LINE__, #condition)
void rig_pause(int64_t began_ms, const char *file, int line, const char *condition);

/* Processes, which last until the end of the test. */
fc_test_process *start(const char *command, ...) FC_PRINTF(1, 2);
fc_test_process *start_worker(const char *stage); /* One map, impatient, with the jobs' library. */
void start_stages_but(const char *left_out, const char *options);
bool has_logged(const fc_test_process *process, const char *words);
bool has_exited(const fc_test_process *process);
void kill_now(fc_test_process *process);

/* Waits for the end, which must have this status and these words on stderr. Gives stdout, which
 * lasts until the end of the test. */
const char *finish(fc_test_process *process, int status, const char *words);
#define succeed(...) finish(start(__VA_ARGS__), 0, "")
#define fail_saying(words, ...) finish(start(__VA_ARGS__), 1, words)

/* Takes text from malloc, and frees it at the end of the test. */
const char *keep(char *text);

/* The test's own view of the queue. */
fc_queue *rig_queue(void);
const char *rig_namespace(void);
const fc_run_entry *find_run(const char *run); /* As it is now; NULL if there is none. */
fc_run_state state_of(const char *run);
int64_t clients_done(const char *run);

/* How many messages of the topic pass `test`, which may be NULL. */
size_t count_messages(fc_topic topic, bool (*test)(const fc_message *message));

/* Waits until `status` gives these words as the reason why the run waits. */
void await_waiting(const char *run, const char *words);

/* Waits for the run. It must print these bytes, and have each part once in the output topic. */
void assert_results(const char *run, const char *expected);

#endif
