#include "support/cli.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RUN_TIMEOUT_MS = 300000, POLL_MS = 2, SIGNAL_STATUS = 128, CANNOT_START_STATUS = 127 };

void fc_test_outcome_free(fc_test_outcome *outcome) {
    free(outcome->out);
    free(outcome->err);
    *outcome = (fc_test_outcome){0};
}

static FILE *new_stream(const char *content) {
    fc_error err;
    FILE *stream;
    assert_ok(fc_temp_file(&stream, &err));
    fcntl(fileno(stream), F_SETFD, FD_CLOEXEC);
    if (content && fputs(content, stream) < 0) fail_with("cannot write the program's input");
    rewind(stream);
    return stream;
}

fc_test_process fc_test_start(const char *const *arguments, const char *input) {
    size_t count = 0;
    while (arguments[count])
        count++;
    const char **argv = fc_alloc(count + 2, sizeof *argv);
    argv[0] = FC_TEST_PROGRAM;
    memcpy(argv + 1, arguments, count * sizeof *argv);

    FILE *in = new_stream(input);
    fc_test_process process = {.out = new_stream(NULL), .err = new_stream(NULL)};
    process.pid = fork();
    if (process.pid == 0) {
        /* A failed assertion skips the test's own clean-up, and must leave no worker behind. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(fileno(in), STDIN_FILENO);
        dup2(fileno(process.out), STDOUT_FILENO);
        dup2(fileno(process.err), STDERR_FILENO);
        execv(argv[0], (char *const *)argv);
        _exit(CANNOT_START_STATUS);
    }
    fclose(in);
    free(argv);
    if (process.pid < 0) fail_with("cannot start %s", FC_TEST_PROGRAM);
    return process;
}

void fc_test_signal(const fc_test_process *process, int signal_number) {
    if (process->pid <= 0 || kill(process->pid, signal_number) != 0)
        fail_with("cannot signal process %d", (int)process->pid);
}

char *fc_test_peek(FILE *stream) {
    fc_buffer text = {0};
    /* The program shares this file's offset, which pread leaves alone. */
    char block[BUFSIZ];
    for (ssize_t size; (size = pread(fileno(stream), block, sizeof block, (off_t)text.size)) > 0;)
        fc_buffer_append(&text, block, (size_t)size);
    *FC_PUSH(char, &text) = '\0';
    return FC_ITEMS(char, &text);
}

fc_test_outcome fc_test_wait(fc_test_process *process, int64_t timeout_ms) {
    if (process->pid <= 0) fail_with("the process has already been waited for");
    const int64_t deadline_ms = fc_monotonic_ms() + timeout_ms;
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(process->pid, &status, WNOHANG)) == 0) {
        if (fc_monotonic_ms() > deadline_ms) {
            fc_test_signal(process, SIGKILL);
            waitpid(process->pid, &status, 0);
            fail_with("fedcast did not end in time; stderr: %s", fc_test_peek(process->err));
        }
        fc_sleep_ms(POLL_MS);
    }
    if (ended < 0) fail_with("cannot wait for process %d", (int)process->pid);
    const fc_test_outcome outcome = {
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status),
        .out = fc_test_peek(process->out),
        .err = fc_test_peek(process->err),
    };
    fclose(process->out);
    fclose(process->err);
    *process = (fc_test_process){0};
    return outcome;
}

fc_test_outcome fc_test_run(const char *const *arguments, const char *input) {
    fc_test_process process = fc_test_start(arguments, input);
    return fc_test_wait(&process, RUN_TIMEOUT_MS);
}

char *fc_test_run_ok(const char *const *arguments, const char *input) {
    fc_test_outcome outcome = fc_test_run(arguments, input);
    if (outcome.status != 0)
        fail_with("fedcast %s: exit status %d: %s", arguments[0], outcome.status, outcome.err);
    free(outcome.err);
    return outcome.out;
}

void fc_test_run_fails(const char *const *arguments, const char *input, int status,
                       const char *words) {
    fc_test_outcome outcome = fc_test_run(arguments, input);
    if (outcome.status != status || !strstr(outcome.err, words))
        fail_with("expected exit status %d and \"%s\", but got %d: %s", status, words,
                  outcome.status, outcome.err);
    fc_test_outcome_free(&outcome);
}
