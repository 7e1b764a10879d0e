/* Runs the fedcast program as a user would. `arguments` ends with NULL, and leaves out the
 * program's own name. Anything that goes wrong on the way fails the test. */
#ifndef FC_TESTS_CLI_H
#define FC_TESTS_CLI_H

#include "support/support.h"

#include <stdio.h>
#include <sys/types.h>

#define FC_TEST_PROGRAM FC_BINARY_DIR "/fedcast"
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct fc_test_outcome {
    int status; /* The exit status, or 128 plus the signal that ended it. */
    char *out, *err;
} fc_test_outcome;

void fc_test_outcome_free(fc_test_outcome *outcome);

/* Runs it to its end. `input` is its stdin, and may be NULL. */
fc_test_outcome fc_test_run(const char *const *arguments, const char *input);

/* Runs it and gives its stdout, which the caller frees. It must exit with 0. */
char *fc_test_run_ok(const char *const *arguments, const char *input);

/* Runs it. It must exit with `status`, and have `words` on stderr. */
void fc_test_run_fails(const char *const *arguments, const char *input, int status,
                       const char *words);

/* A run in the background. It is killed if the thread that started it ends first. */
typedef struct fc_test_process {
    pid_t pid;
    FILE *out, *err; /* Nameless files. */
} fc_test_process;

fc_test_process fc_test_start(const char *const *arguments, const char *input);
void fc_test_signal(const fc_test_process *process, int signal_number);

/* What it has written so far to process->out or process->err. The caller frees it. */
char *fc_test_peek(FILE *stream);

/* Waits for its end and releases *process. Past `timeout_ms`, kills it and fails the test. */
fc_test_outcome fc_test_wait(fc_test_process *process, int64_t timeout_ms);

#endif
