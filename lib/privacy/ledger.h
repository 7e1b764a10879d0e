/* What a run has spent of its clients' privacy, together with the runs that it goes on from, and
 * where its adaptive clips stand. Checkpoints and saved states hold it as JSON text:
 *
 *   {"format": 1, "rounds": [{"noise_multiplier": 1.0, "sample_rate": 0.1, "count": 20}],
 *    "selections": 20, "selection_delta": 4.7e-6, "clips": {"train.work": 0.25}} */
#ifndef FC_PRIVACY_LEDGER_H
#define FC_PRIVACY_LEDGER_H

#include "base/buffer.h"
#include "privacy/accountant.h"

#define FC_MAX_LEDGER_EVENTS 64
#define FC_MAX_LEDGER_BYTES 65536

#define FC_LEAST_CLIP 1e-30
#define FC_MOST_CLIP 1e30

/* {0} has spent nothing. */
typedef struct fc_ledger {
    fc_privacy_event events[FC_MAX_LEDGER_EVENTS];
    size_t event_count;
    int64_t selections;     /* How often keys have been selected. */
    double selection_delta; /* What those took of delta. */
    struct json_t *clips;
} fc_ledger;

/* An empty text gives {0}. Free the ledger even after a failure, which is FC_ERR_INPUT. */
fc_status fc_ledger_parse(fc_bytes text, fc_ledger *ledger, fc_error *err);
void fc_ledger_write(const fc_ledger *ledger, fc_buffer *out);
void fc_ledger_free(fc_ledger *ledger);

/* Adds one release. Past the limit of kinds, it and the last kind both count as the worse. */
void fc_ledger_spend(fc_ledger *ledger, double noise_multiplier, double sample_rate);

/* Makes `ledger` hold at least what `other` does. That is exact if one went on from the other. */
void fc_ledger_include(fc_ledger *ledger, const fc_ledger *other);

/* Adds a selection of keys, and gives the chance that it may take of showing a key that only one
 * client has. A run can always be extended, so the nth gets 1 / (n (n + 1)) of half of `delta`. */
double fc_ledger_select(fc_ledger *ledger, double delta);

/* Infinite if selections under another delta have used this one up. */
double fc_ledger_epsilon(const fc_ledger *ledger, fc_accountant *accountant, double delta);

double fc_ledger_clip(const fc_ledger *ledger, const char *name, double otherwise);
void fc_ledger_set_clip(fc_ledger *ledger, const char *name, double clip);

#endif
