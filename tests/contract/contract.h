/* The promises of queue.h, as tests that any queue must pass. */
#ifndef FC_TESTS_CONTRACT_CONTRACT_H
#define FC_TESTS_CONTRACT_CONTRACT_H

#include "contract/records.h"

enum { CONTRACT_PARTITIONS = 4 };

typedef struct contract_subject {
    const char *name;
    fc_queue *queue, *peer; /* Two handles on one new namespace of CONTRACT_PARTITIONS. */
    bool frees_at_once;     /* Kafka frees only when it gets round to compacting. */

    /* How the handles were opened. NULL for a simulated queue, which has no options or threads. */
    const fc_queue_options *options;
} contract_subject;

/* Both give the number of failed tests. */
int contract_run(contract_subject *subject);
int contract_run_on(const char *name, fc_queue_options options, bool frees_at_once);

#endif
