/* Keeps gc away from a run that is being stored or read. A hold is a Heartbeat in the topic events,
 * renewed from a thread of its own, so it lasts while its holder is blocked and ends with it. */
#ifndef FC_CLIENT_HOLD_H
#define FC_CLIENT_HOLD_H

#include "base/clock.h"
#include "queue/queue.h"

typedef struct fc_hold fc_hold;

/* On FC_OK, any gc that looks for holds from now on sees it. gc itself holds the run "". */
fc_status fc_hold_take(fc_queue *queue, const char *run, fc_hold **out, fc_error *err);
void fc_hold_release(fc_hold *hold); /* Accepts NULL. */

/* Whether it has ever been silent for so long that gc may have taken its holder for dead. */
bool fc_hold_has_lapsed(fc_hold *hold);

/* Other processes' holds. Starts with `queue` set and the rest zero. */
typedef struct fc_holds {
    fc_queue *queue;
    int64_t offset;
    fc_buffer holders;
} fc_holds;

void fc_holds_free(fc_holds *holds);

/* Reads the holds that are new. Clocks need not agree, so it waits until each of those is renewed
 * or released, or has been silent for some seconds. `matters` may spare it that for a run. */
typedef bool (*fc_hold_filter)(void *context, fc_bytes run);
fc_status fc_holds_refresh(fc_holds *holds, fc_hold_filter matters, void *context, fc_error *err);

bool fc_holds_include(const fc_holds *holds, fc_bytes run);

/* Waits for the end of any gc that is under way, and so may not have seen the caller's hold. */
fc_status fc_holds_await_gc(fc_queue *queue, fc_pulse pulse, fc_error *err);

#endif
