/* The child process: how it is found and started, and what follows when it dies. */
#include "rig.h"

#include "base/digest.h"
#include "base/file.h"
#include "engine/child/module.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEGV "!the computation crashed with SIGSEGV (Segmentation fault)"

static void a_death_costs_only_the_call_that_caused_it(void **state) {
    static const struct {
        const char *numbers, *outcomes;
        bool stop;
    } cases[] = {
        {"[1,-6,2]", "2 | -12 | 4", false}, /* Killed once. */
        {"[1,-2,2]", "2 | " SEGV " | 4", false},
        {"[-2,-2,-1,3,-2]", SEGV " | " SEGV " | !refused | 6 | " SEGV, false},
        {"[1,-2,2]", "2 | " SEGV, true},
        {"[1,-1,-2]", "2 | !refused", true},
        {"[-3,1]", "!the computation exited with status 3 | 2", false},
        {"[1,-4,2]", "2 | !the computation timed out after 300 ms (--client-timeout) | 4", false},
        {"[-7,-7,-7,-7]", "-14 | -14 | -14 | -14", false}, /* The limit is for each call. */
        {"[-5,1,-5,2]", "-10 | 2 | -10 | 4", false},       /* Victims are not blamed. */
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        rig r = {.calls = {.timeout_ms = 300, .stop_at_failure = cases[i].stop}};
        rig_open(&r, "(int32 -> int32)", "act");
        rig_argument(&r, 0, "int32", cases[i].numbers, false);
        assert_string_equal(rig_outcomes(&r), cases[i].outcomes);
        rig_close(&r);
    }
}

static void arguments_cannot_be_changed(void **state) {
    (void)state;
    rig r = {0};
    rig_open(&r, "(int32 -> int32)", "act");
    rig_argument(&r, 0, "int32", "[-8]", false);
    assert_non_null(strstr(rig_outcomes(&r), "!the computation"));
    rig_close(&r);
}

static void many_crashes_do_not_multiply_the_work(void **state) {
    (void)state;
    fc_buffer json = {0};
    for (int i = 0; i < 400; i++)
        fc_buffer_printf(&json, "%c%d", i ? ',' : '[', i % 20 == 19 ? -2 : i);
    fc_buffer_append_text(&json, "]");
    rig r = {0};
    rig_open(&r, "(int32 -> int32)", "act");
    rig_argument(&r, 0, "int32", fc_buffer_text(&json), false);
    assert_int_equal(rig_map(&r), 400);
    assert_int_equal(r.failures.count, 20);
    struct stat calls;
    assert_int_equal(stat("calls", &calls), 0);
    assert_int_equal(calls.st_size, 400 + 20 + 19); /* Crashes twice, and the first stretch. */
    rig_close(&r);
    fc_buffer_free(&json);
}

static void a_dead_shard_is_redone_client_by_client(void **state) {
    (void)state;
    rig r = {.calls.timeout_ms = 200};
    rig_open(&r, "(<int32,int32> -> int32*)", "repeat");
    rig_argument(&r, 0, "int32", "[5]", true);
    rig_argument(&r, 1, "int32", "[1,-2,2]", false);
    assert_string_equal(rig_outcomes(&r), "[5] | " SEGV " | [5,5]");
    rig_argument(&r, 1, "int32", "[1,-4]", false);
    assert_string_equal(rig_outcomes(&r),
                        "[5] | !the computation timed out after 200 ms (--client-timeout)");
    rig_close(&r);
}

static float last_element(const rig *r, size_t row) {
    return ((const float *)fc_column_elements(r->results, row))[99999];
}

static void large_results_survive_a_crash_and_keep_the_budget(void **state) {
    (void)state;
    rig r = {.calls.byte_budget = 1200000};
    rig_open(&r, "(int32 -> float32[100000])", "fill");
    rig_argument(&r, 0, "int32", "[1,2,-1,3,4,5]", false);
    assert_int_equal(rig_map(&r), 5);
    for (size_t row = 0; row < 4; row++)
        assert_true(last_element(&r, row) == (float)row + 1);
    rig_close(&r);
}

static void damaged_results_are_not_believed(void **state) {
    (void)state;
    rig r = {0};
    rig_open(&r, "(int32 -> float32[100000])", "scribble");
    rig_argument(&r, 0, "int32", "[1,-1,3]", false);
    assert_int_equal(rig_map(&r), 3);
    assert_true(last_element(&r, 0) == 1 && last_element(&r, r.results->rows - 1) == 3);
    rig_close(&r);
}

static void a_shared_argument_is_sent_once_for_each_digest(void **state) {
    (void)state;
    rig r = {0};
    rig_open(&r, "(int32 -> int32)", "act");
    rig_argument(&r, 0, "int32", "[1,2]", true);
    r.calls.arguments[0].digest = 11;
    assert_string_equal(rig_outcomes(&r), "2");
    r.calls.arguments[0].first = 1;
    assert_string_equal(rig_outcomes(&r), "2");
    r.calls.arguments[0].digest = 12;
    assert_string_equal(rig_outcomes(&r), "4");
    r.calls.arguments[0] = (fc_argument){.column = r.calls.arguments[0].column, .shared = true};
    assert_string_equal(rig_outcomes(&r), "2");
    rig_close(&r);
}

static bool beat_three_times(void *beats) {
    return ++*(int *)beats < 3;
}

static void a_false_pulse_ends_a_hang(void **state) {
    (void)state;
    fc_error err;
    int beats = 0;
    rig r = {0};
    rig_open(&r, "(int32 -> int32)", "act");
    rig_argument(&r, 0, "int32", "[1,-4]", false);
    fc_calls calls = r.calls;
    calls.arguments[0].first = 1;
    calls.pulse = (fc_pulse){beat_three_times, &beats};
    r.results = fc_column_new(fc_type_result(r.spec.type));
    assert_fails(fc_computation_call(r.computation, &calls, r.results, &err), FC_ERR_STOPPED,
                 "stopped");
    assert_true(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    r.calls.count = 1;
    assert_string_equal(rig_outcomes(&r), "2");
    rig_close(&r);
}

static pid_t child_of(rig *r) {
    return (pid_t)strtol(rig_outcomes(r), NULL, 10);
}

static void *open_process(void *r) {
    rig_open(r, "( -> int32)", "process");
    child_of(r);
    return NULL;
}

static void the_child_outlives_a_thread_and_is_replaced_if_killed(void **state) {
    (void)state;
    rig r = {0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, open_process, &r), 0);
    pthread_join(thread, NULL);
    const pid_t first = (pid_t)strtol(fc_buffer_text(&r.text), NULL, 10);
    assert_true(first > 1 && first != getpid());
    assert_int_equal(child_of(&r), first);
    kill(first, SIGKILL);
    const pid_t second = child_of(&r);
    assert_true(second > 1 && second != first);
    rig_close(&r);
}

static void a_busy_child_dies_with_its_parent(void **state) {
    (void)state;
    const pid_t parent = fork();
    if (parent == 0) {
        rig r = {0};
        rig_open(&r, "( -> int32)", "hang");
        rig_map(&r);
        _exit(1);
    }
    for (int tries = 0; tries < 3000 && access("waiting", F_OK) != 0; tries++)
        fc_sleep_ms(10);
    char *pid_text = fc_test_read_file("pid");
    struct pollfd child = {pidfd_open((pid_t)strtol(pid_text, NULL, 10), 0), POLLIN, 0};
    free(pid_text);
    kill(parent, SIGKILL);
    waitpid(parent, NULL, 0);
    assert_int_equal(poll(&child, 1, 30000), 1);
    close(child.fd);
}

static void the_child_is_set_apart(void **state) {
    (void)state;
    assert_int_equal(dup2(STDERR_FILENO, 100), 100);
    unsetenv("OPENBLAS_NUM_THREADS");
    setenv("OMP_NUM_THREADS", "3", 1);
    rig r = {0};
    rig_open(&r, "(int32 -> str)", "surroundings");
    rig_argument(&r, 0, "int32", "[100]", false);
    assert_string_equal(rig_outcomes(&r), "\"session 1, descriptor 0, threads 1 3\"");
    rig_close(&r);
    close(100);
}

static void only_declared_functions_of_a_known_version_load(void **state) {
    (void)state;
    fc_error err;
    for (int in_process = 0; in_process < 2; in_process++) {
        rig r = {.spec = {.engine = FC_ENGINE_NATIVE, .library_path = PLUGIN},
                 .policy.in_process = in_process};
        assert_fails(rig_try_open(&r, "( -> int32)", "absent", &err), FC_ERR_INPUT, "\"absent\"");
        assert_fails(rig_try_open(&r, "( -> int32)", "abort", &err), FC_ERR_INPUT, "FC_EXPORT");
        assert_fails(rig_try_open(&r, "( -> int32)", "from_the_future", &err), FC_ERR_INPUT,
                     "ABI version 3");
        r.spec.library_digest = 1;
        assert_fails(rig_try_open(&r, "( -> int32)", "process", &err), FC_ERR_INPUT, "has changed");
        fc_test_write_file("text.so", "not a library");
        r.spec.library_path = "text.so";
        r.spec.library_digest = 0;
        assert_fails(rig_try_open(&r, "( -> int32)", "process", &err), FC_ERR_INPUT,
                     "cannot be loaded");
        rig_close(&r);
    }
}

static void a_worker_finds_libraries_by_name_and_digest(void **state) {
    (void)state;
    fc_error err;
    assert_ok(fc_folder_create("old", &err));
    assert_ok(fc_folder_create("new", &err));
    fc_test_write_file("old/job.so", "another build");
    assert_int_equal(symlink(PLUGIN, "new/job.so"), 0);
    rig r = {.spec = {.engine = FC_ENGINE_NATIVE, .library = "job.so"},
             .policy.plugin_dirs = (const char *[]){"old", "new"}};
    assert_ok(fc_digest_file(PLUGIN, &r.spec.library_digest, &err));
    assert_fails(rig_try_open(&r, "( -> int32)", "process", &err), FC_ERR_UNEQUIPPED,
                 "--plugin-dir");
    r.policy.plugin_dir_count = 1;
    assert_fails(rig_try_open(&r, "( -> int32)", "process", &err), FC_ERR_UNEQUIPPED,
                 "another build is in old");
    r.spec.library = "../new/job.so";
    assert_fails(rig_try_open(&r, "( -> int32)", "process", &err), FC_ERR_INPUT, "folder");
    r.spec.library = "job.so";
    r.policy.plugin_dir_count = 2;
    rig_open(&r, "( -> int32)", "process");
    assert_true(child_of(&r) > 1);
    rig_close(&r);
}

static void a_module_beside_the_host_gets_the_graph(void **state) {
    (void)state;
    fc_error err;
    fc_buffer program = {0};
    assert_ok(fc_file_read(FC_BINARY_DIR "/fedcast-host", FC_GIB, &program, &err));
    fc_test_write_bytes("host", fc_buffer_bytes(&program));
    fc_buffer_free(&program);
    chmod("host", 0700);
    setenv("FEDCAST_HOST", "host", 1);

    rig r = {.spec.engine = FC_ENGINE_TENSORFLOW, .calls.count = 2};
    assert_fails(rig_try_open(&r, "( -> str)", NULL, &err), FC_ERR_UNEQUIPPED,
                 "--allow-tensorflow");
    r.policy.allow_tensorflow = true;
    assert_fails(rig_try_open(&r, "( -> str)", NULL, &err), FC_ERR_UNEQUIPPED,
                 "ops/setup tensorflow");
    assert_int_equal(symlink(MODULE, FC_TENSORFLOW_MODULE), 0);
    assert_fails(rig_try_open(&r, "( -> str)", NULL, &err), FC_ERR_INPUT, "the graph is empty");
    fc_buffer_append_text(&r.spec.graph, "nodes");
    assert_ok(rig_try_open(&r, "( -> str)", NULL, &err));
    assert_string_equal(rig_outcomes(&r), "\"nodes\" | \"nodes\"");
    rig_close(&r);
    fc_buffer_free(&r.spec.graph);
    unsetenv("FEDCAST_HOST");
}

#define OVER "!needs more than 40 MiB of memory (--client-memory-mb)"

static void each_call_has_a_bound_on_its_memory(void **state) {
    (void)state;
    rig r = {.calls.memory_bytes = 40 * FC_MIB};
    rig_open(&r, "(int32 -> uint8[?])", "take");
    rig_argument(&r, 0, "int32", "[1039,1041,1039,2041,0,3060,1039]", false);
    assert_string_equal(rig_outcomes(&r), "[0] | " OVER " | [0] | " OVER " | [0] | " OVER " | [0]");
    rig_argument(&r, 0, "int32", "[2039,2039]", false);
    rig_map(&r);
    assert_int_equal(r.results->rows, 2);
    rig_close(&r);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* They map terabytes. */
/* The last result fits the child, but not this process, which holds much else. */
static void a_small_machine_is_blamed_until_the_last_chance(void **state) {
    static const char *const numbers[] = {"[0,1900,0]", "[0,2900,0]", "[0,3900,0]", "[0,2100,0]"};
    (void)state;
    struct rlimit before;
    getrlimit(RLIMIT_DATA, &before);
    void *held = fc_alloc(600, FC_MIB);
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){800 * FC_MIB, before.rlim_max}), 0);
    for (size_t i = 0; i < FC_COUNT_OF(numbers); i++) {
        fc_error err;
        rig r = {.calls.blames_shortage = true};
        rig_open(&r, "(int32 -> uint8[?])", "take");
        rig_argument(&r, 0, "int32", numbers[i], false);
        assert_string_equal(rig_outcomes(&r), "[0] | !needs more memory than the worker has | [0]");
        r.calls.blames_shortage = false;
        size_t done;
        assert_fails(
            fc_computation_map(r.computation, &r.calls, r.results, &r.failures, &done, &err),
            FC_ERR_EXHAUSTED, "more memory");
        rig_close(&r);
    }
    setrlimit(RLIMIT_DATA, &before);
    free(held);
}
#endif

static bool refuse(void *context) {
    (void)context;
    return false;
}

static void loading_can_be_stopped(void **state) {
    (void)state;
    fc_error err;
    rig r = {.spec = {.engine = FC_ENGINE_NATIVE, .library_path = PLUGIN},
             .calls.pulse.beat = refuse};
    assert_fails(rig_try_open(&r, "( -> int32)", "process", &err), FC_ERR_STOPPED, "stopped");
    rig_close(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_death_costs_only_the_call_that_caused_it),
        folder_test(arguments_cannot_be_changed),
        folder_test(many_crashes_do_not_multiply_the_work),
        folder_test(a_dead_shard_is_redone_client_by_client),
        folder_test(large_results_survive_a_crash_and_keep_the_budget),
        folder_test(damaged_results_are_not_believed),
        folder_test(a_shared_argument_is_sent_once_for_each_digest),
        folder_test(a_false_pulse_ends_a_hang),
        folder_test(the_child_outlives_a_thread_and_is_replaced_if_killed),
        folder_test(a_busy_child_dies_with_its_parent),
        folder_test(the_child_is_set_apart),
        folder_test(each_call_has_a_bound_on_its_memory),
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
        folder_test(a_small_machine_is_blamed_until_the_last_chance),
#endif
        folder_test(loading_can_be_stopped),
        folder_test(only_declared_functions_of_a_known_version_load),
        folder_test(a_worker_finds_libraries_by_name_and_digest),
        folder_test(a_module_beside_the_host_gets_the_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
