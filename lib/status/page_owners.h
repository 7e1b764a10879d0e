/* Whose clients a record of the topic `clients` holds, in a run that has several populations. A
 * page does not say, and may well decode as another step's type. */
#ifndef FC_STATUS_PAGE_OWNERS_H
#define FC_STATUS_PAGE_OWNERS_H

#include "store/board.h"

/* Starts as {0}, and remembers the indexes of one run at a time. */
typedef struct fc_page_owners {
    uint64_t nonce;
    fc_buffer stretches; /* fc_stretch */
    fc_buffer owners;    /* size_t: the population of each. */
} fc_page_owners;

void fc_page_owners_free(fc_page_owners *owners);

/* Sets *population as fc_run_population counts them. False if the record is of none. */
bool fc_page_owners_find(fc_page_owners *owners, fc_queue *queue, const fc_message *run,
                         const fc_record *record, size_t *population);

#endif
