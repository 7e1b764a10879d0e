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
    fc_buffer lines; /* The text of each difference, after a newline. */
} fc_report;

/* Where a comparison is being made. */
typedef struct fc_site {
    int64_t round;
    const fc_bytes *client_id; /* NULL if it concerns no one client. */
    const char *name;          /* Begins each field's path. */
} fc_site;

void fc_report_free(fc_report *report);

/* True once it has as many differences as anyone would read. */
bool fc_report_is_full(const fc_report *report);

/* Each compares the recorded side with the replayed one. */
void fc_report_texts(fc_report *report, fc_site site, const char *recorded, const char *replayed);
void fc_report_numbers(fc_report *report, fc_site site, int64_t recorded, int64_t replayed);
/* The tolerance applies only to totals of floats. */
void fc_report_totals(fc_report *report, fc_site site, double recorded, double replayed,
                      bool are_floats);
void fc_report_outcomes(fc_report *report, fc_site site, const fc_outcome_view *recorded,
                        const fc_outcome_view *replayed);

#endif
