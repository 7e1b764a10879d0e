/* Who is at work, and what was set aside, from the tail of the topic events. For one thread at a
 * time. Hosts' clocks need not agree: a heartbeat's own time is believed only if it is about now.
 */
#ifndef FC_STATUS_ROSTER_H
#define FC_STATUS_ROSTER_H

#include "messages/message.h"
#include "queue/queue.h"

#define FC_SILENCE_MS 3000 /* A worker that has not been heard for this long counts as gone. */
#define FC_ROSTER_TAIL_RECORDS 16384
#define FC_LISTED_REJECTIONS 20

typedef struct fc_worker {
    fc_message latest;   /* Its last Heartbeat. */
    fc_message equipped; /* The last that said what it can do, or {0}. */
    int64_t offset;
    int64_t heard_ms; /* When that was sent, on our monotonic clock. */
    bool is_doubtful; /* That time is unknown: the worker is gone, or its clock is off. */
} fc_worker;

/* Starts with `queue` set and the rest zero. */
typedef struct fc_roster {
    fc_queue *queue;
    int64_t offset;
    int64_t read_ms;   /* Monotonic. */
    fc_buffer workers; /* fc_worker, sorted by name. */

    fc_buffer rejected; /* Digests of the keys of the latest Rejections, which may be repeated. */
    int64_t rejection_count;
    fc_message rejections[FC_LISTED_REJECTIONS]; /* The latest, by their number modulo the size. */
} fc_roster;

void fc_roster_free(fc_roster *roster);

/* Leaves just the live workers. Where a first look cannot tell a dead worker from a wrong clock, it
 * listens for as long as a heartbeat takes. */
fc_status fc_roster_refresh(fc_roster *roster, fc_error *err);

size_t fc_roster_count(const fc_roster *roster);
const fc_worker *fc_roster_worker(const fc_roster *roster, size_t index);

/* `private_run` is NULL to ask about standing workers. */
bool fc_worker_serves(const fc_worker *worker, const char *stage, const char *private_run);

/* The wall clock on the worker's host, as of the last refresh. */
int64_t fc_worker_clock_ms(const fc_roster *roster, const fc_worker *worker);

size_t fc_roster_listed_rejections(const fc_roster *roster);
const fc_rejection *fc_roster_rejection(const fc_roster *roster, size_t index); /* Newest first. */

#endif
