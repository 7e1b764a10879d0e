/* Finding where two values differ, and putting differences into words. */
#ifndef FC_REPLAY_REPORT_H
#define FC_REPLAY_REPORT_H

#include "replay/outcomes.h"

#include <fedcast/replay.h>

/* Starts with the first three members set and the rest zero. */
typedef struct fc_report {
    double tolerance;
    fc_difference_handler on_difference; /* May be NULL. */
    void *context;

    int64_t compared, differences;
    int64_t type_changes;     /* Each is told once, and they do not fill the report. */
    fc_buffer compared_types; /* uint64_t: a digest of each pair of types and their place. */
    fc_buffer lines;          /* The text of each difference, after a newline. */
} fc_report;

/* Where a comparison is being made. */
typedef struct fc_site {
    int64_t round;
    const char *step;          /* NULL if it concerns no one step of a job of steps. */
    const fc_bytes *client_id; /* NULL if it concerns no one client. */
    const char *name;          /* Begins each field's path. */
} fc_site;

/* `client_id` may be NULL. */
fc_site fc_site_in(const fc_rig *rig, int64_t exchange, const fc_bytes *client_id,
                   const char *name);

void fc_report_free(fc_report *report);

/* True once it has as many differences as anyone would read. */
bool fc_report_is_full(const fc_report *report);

/* Each compares the recorded side with the replayed one. */
void fc_report_texts(fc_report *report, fc_site site, const char *recorded, const char *replayed);
void fc_report_numbers(fc_report *report, fc_site site, int64_t recorded, int64_t replayed);
void fc_report_booleans(fc_report *report, fc_site site, bool recorded, bool replayed);
/* The tolerance applies only to totals of floats. */
void fc_report_totals(fc_report *report, fc_site site, double recorded, double replayed,
                      bool are_floats);
/* Of values of two types, it compares the fields that both have. */
void fc_report_outcomes(fc_report *report, fc_site site, const fc_outcome_view *recorded,
                        const fc_outcome_view *replayed);
/* For a value that only one side has. `lack` stands for it on the other. */
void fc_report_lone(fc_report *report, fc_site site, fc_side side, const fc_outcome_view *outcome,
                    const char *lack);
/* Loads a value of each side's type. Both arrays are indexed by fc_side. */
fc_status fc_report_payloads(fc_report *report, fc_site site, fc_rig *rig,
                             const fc_payload *const *payloads, const fc_type *const *types,
                             fc_error *err);

#endif
