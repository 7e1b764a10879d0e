/* Storing a data set. */
#ifndef FC_CLIENT_DATA_ADD_H
#define FC_CLIENT_DATA_ADD_H

#include "client/submit.h"
#include "store/board.h"

#define FC_MAX_DATA_SET_TYPE_BYTES (256 * FC_KIB)

typedef struct fc_addition {
    const char *name;
    const fc_type *type;
    bool is_sampled; /* Store small pages, for runs with a cohort. */
    /* Of this, only what names the clients, `clients_read` and `patience` count. */
    const fc_submission *source;
} fc_addition;

/* All that can be checked without a queue or a file. */
fc_status fc_addition_check(const fc_addition *addition, fc_error *err);

/* For one who is about to store clients under the name: takes the hold, which the caller releases,
 * and brings the new `board` up to date. FC_ERR_INPUT: the queue would let the clients expire. */
fc_status fc_addition_begin(const fc_addition *addition, fc_board *board, fc_hold **hold,
                            fc_error *err);

typedef struct fc_addition_report {
    int64_t clients;
    bool was_there; /* With the same content. */
} fc_addition_report;

/* The data set exists only once all of its clients have been checked and stored. FC_ERR_INPUT: they
 * are wrong, or the name is that of other clients. */
fc_status fc_data_set_add(fc_queue *queue, const fc_addition *addition, fc_addition_report *report,
                          fc_error *err);

#endif
