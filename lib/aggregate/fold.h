/* One way of folding one part of the clients' results. An aggregator has a fold for the update, and
 * one for each secure sum. */
#ifndef FC_AGGREGATE_FOLD_H
#define FC_AGGREGATE_FOLD_H

#include "aggregate/aggregator.h"
#include "values/wire.h"

/* What the merged keys of a sum by key may take before more go to disk, and the pulse of that work.
 */
typedef struct fc_key_memory {
    size_t bytes;
    fc_pulse pulse;
} fc_key_memory;

/* How much of the keys' totals is handled at a time. */
static inline size_t fc_key_memory_batch_bytes(const fc_key_memory *memory) {
    return memory->bytes / 64;
}

typedef struct fc_fold fc_fold;
struct fc_fold {
    const fc_type *report_type;

    /* Fails if any of the rows is its client's fault. May be NULL. */
    fc_status (*check)(fc_fold *self, const fc_column *values, fc_span rows, fc_error *err);

    /* Takes checked rows. A fold that `may_refuse` takes one at a time, and sets *refused if it
     * fails for a cause that is the client's; nothing has then changed. */
    fc_status (*add)(fc_fold *self, const fc_column *values, fc_span rows, bool *refused,
                     fc_error *err);
    bool may_refuse;

    /* An item of fedcast.Accumulator.folds, of one client or more. `first` says that this fold has
     * none yet. */
    void (*encode)(const fc_fold *self, fc_pieces *out);
    fc_status (*merge)(fc_fold *self, fc_wire *in, bool first, fc_error *err);

    fc_status (*report)(fc_fold *self, fc_column *out, fc_error *err); /* Adds one row. */
    void (*clear)(fc_fold *self);
    void (*close)(fc_fold *self);

    size_t (*keyed_bytes)(const fc_fold *self); /* Only a sum by key needs it. */
};

/* The branches of such an item. */
enum { FC_FOLD_BUILT_IN, FC_FOLD_CUSTOM, FC_FOLD_EXTREMES, FC_FOLD_PRIVATE };

/* The caller closes *out, even on failure. `type` is what each client gives. `memory` is
 * borrowed. */
fc_status fc_fold_open_built_in(const fc_fold_spec *spec, const fc_type *type,
                                const fc_key_memory *memory, fc_fold **out, fc_error *err);
fc_status fc_fold_open_extremes(bool is_max, const fc_type *type, fc_fold **out, fc_error *err);
fc_status fc_fold_open_secure(fc_program *program, fc_part parameter, const fc_type *type,
                              fc_fold **out, fc_error *err);
fc_status fc_fold_open_private(const fc_program *program, fc_privacy_terms *terms,
                               const fc_key_memory *memory, fc_fold **out, fc_error *err);
fc_fold *fc_fold_open_custom(fc_program *program);

#endif
