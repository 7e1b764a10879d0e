/* The rows of a step's lookup, which the select stage serves and the collector trains. */
#ifndef FC_STAGES_ROWS_H
#define FC_STAGES_ROWS_H

#include "messages/results.h"
#include "runner/stage.h"

typedef struct fc_row_query {
    fc_scope *scope;
    fc_program *program; /* At the step. */
    int64_t exchange;
    fc_overlay *overlay;         /* NULL unless the lookup's table is trained. */
    fc_change_writer *originals; /* Optional: gets what came from the database. */
} fc_row_query;

/* Adds a row or a failure to `rows` for each of `keys`, which are distinct and rising.
 * FC_ERR_UNEQUIPPED: this worker does not have the run's database. */
fc_status fc_rows_look_up(const fc_row_query *query, const fc_column *keys, fc_results *rows,
                          fc_error *err);

#endif
