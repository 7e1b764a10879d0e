/* A page of a run's failed clients, and the counts of their causes, in bounded memory. Causes that
 * differ only in numbers and quoted texts count as one. For one thread at a time. */
#ifndef FC_STATUS_FAILURE_PAGE_H
#define FC_STATUS_FAILURE_PAGE_H

#include "status/failure_cursor.h"

#define FC_FAILURES_PER_PAGE 25
#define FC_MAX_CAUSES 100 /* Any further ones count together. */

typedef struct fc_failure_query {
    const char *cause; /* The id of one, from a report; or empty. */
    const char *find;  /* What a client's id or cause must hold, in any letter case. */
    int64_t skip;      /* So many of the clients that match. */
} fc_failure_query;

/* Stays with one run until it is retried. */
typedef struct fc_failure_page fc_failure_page;

fc_failure_page *fc_failure_page_new(const fc_failure_query *query); /* Copies it. */
void fc_failure_page_free(fc_failure_page *page);                    /* Accepts NULL. */

/* Reads on until about that monotonic time. */
fc_status fc_failure_page_refresh(fc_failure_page *page, fc_monitor *monitor,
                                  const fc_run_entry *entry, int64_t deadline_ms, fc_error *err);

/* Appends the object that docs/operating.md describes. */
void fc_failure_page_report(const fc_failure_page *page, const fc_run_entry *entry, fc_buffer *out);

#endif
