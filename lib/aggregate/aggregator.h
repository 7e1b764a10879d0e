/* Folds the results of a MapReduceForm's `work`: a built-in aggregate or the job's own zero,
 * accumulate, merge and report, together with the three secure sums. Map workers add their shard's
 * clients; the collector merges shards in order. For one thread at a time. */
#ifndef FC_AGGREGATE_AGGREGATOR_H
#define FC_AGGREGATE_AGGREGATOR_H

#include "base/pieces.h"
#include "job/program.h"

typedef struct fc_aggregator fc_aggregator;

/* Starts empty. `program` is borrowed until the aggregator is freed, and is at one step whenever
 * the aggregator is used. */
fc_aggregator *fc_aggregator_new(fc_program *program);
void fc_aggregator_free(fc_aggregator *aggregator); /* Accepts NULL. */
void fc_aggregator_clear(fc_aggregator *aggregator);
bool fc_aggregator_is_empty(const fc_aggregator *aggregator); /* No client has been added. */

/* For one that only merges: the keys of a sum_by_key that pass this much memory go under TMPDIR.
 * Once some have, it cannot be encoded, and gives one report, in which they are mapped
 * (values/mapped_rows.h). Merging and reporting give FC_ERR_UNEQUIPPED if there is no room. */
void fc_aggregator_limit_keys(fc_aggregator *aggregator, size_t memory_bytes);

/* What a private step needs beyond its job. */
typedef struct fc_privacy_terms {
    double clip;
    /* Only for the report: */
    double expected_clients, selection_delta;
    bool is_exact; /* No noise and every key, for a replay to show where two accumulators differ. */
    double next_clip; /* Set by it, if the clip is adaptive. */
} fc_privacy_terms;

/* For the caller to fill in before a private step's first add or report. */
fc_privacy_terms *fc_aggregator_terms(fc_aggregator *aggregator);

/* Adds every row of `results`, in order. A row that is its client's fault, such as a non-finite
 * update or a secure sum out of range, changes nothing and goes to `failures` under its row. */
fc_status fc_aggregator_add(fc_aggregator *aggregator, const fc_column *results,
                            fc_failures *failures, fc_error *err);

/* Appends what has been folded so far (schemas/accumulator.avsc). */
void fc_aggregator_encode(fc_aggregator *aggregator, fc_pieces *out); /* Borrows its totals. */

/* For a sum_by_key: about how many bytes that would be; SIZE_MAX if it cannot be encoded. */
size_t fc_aggregator_keyed_bytes(const fc_aggregator *aggregator);

/* Merges an encoded aggregator in, after what is here. An empty aggregator becomes exactly the one
 * encoded, so saving and restoring at any point changes no bit of the outcome.
 * After this or fc_aggregator_add fails, the aggregator must be cleared before further use. */
fc_status fc_aggregator_merge(fc_aggregator *aggregator, fc_bytes encoded, fc_error *err);

/* False for a plain mean, a minimum or a maximum, which no clients do not have. */
bool fc_fold_has_zero(const fc_fold_spec *spec);

/* Gives one row: the second argument of `update`, borrowed until the aggregator next changes.
 * FC_ERR_COMPUTE: an integer overflowed, a sum is not finite, or the total weight is zero. */
fc_status fc_aggregator_report(fc_aggregator *aggregator, const fc_column **report, fc_error *err);

#endif
