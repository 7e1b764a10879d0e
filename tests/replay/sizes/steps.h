/* Taking a trial through the program, as a user would. Anything unexpected fails the test. */
#ifndef FC_TESTS_SIZES_STEPS_H
#define FC_TESTS_SIZES_STEPS_H

#include "queue/queue.h"
#include "trial.h"

/* A namespace with a standing worker, and a second one to load into. Starts with `brokers` set and
 * the rest zero. */
typedef struct test_queue {
    const char *brokers; /* NULL for the embedded queue. */
    char *name_space, *copy_name_space;
    fc_queue *queue;
    fc_test_process worker;
    int64_t runs, bytes;
} test_queue;

void test_queue_close(test_queue *on);

#define PLAIN_RECORDING "plain"

/* Writes the trial's files, and runs it on a temporary queue into PLAIN_RECORDING. */
void steps_run_plainly(const trial *t, expectation *expected);

/* After that: resumes it and submits it on the queue, and replays and loads the recordings. */
void steps_take_all(test_queue *on, const trial *t, const expectation *expected);

#endif
