/* Runs simulated threads ("fibers") one at a time on the calling thread, in the order of the
 * world's clock, which it alone moves. A fiber gives way only by sleeping or waiting. While a
 * scheduler exists, system.c makes it the source of the product's threads, time and chance. */
#ifndef FC_TESTS_SCHEDULER_H
#define FC_TESTS_SCHEDULER_H

#include "simulation/faulty_queue.h"

typedef struct fc_scheduler fc_scheduler;

fc_scheduler *fc_scheduler_new(fc_world *world, uint64_t seed);
void fc_scheduler_free(fc_scheduler *scheduler); /* After all fibers have returned. */
fc_scheduler *fc_scheduler_at_work(void);        /* Or NULL. */

int64_t fc_scheduler_now_ms(const fc_scheduler *scheduler);
uint64_t fc_scheduler_draw(fc_scheduler *scheduler);

/* `process` tells whose fiber it is. */
void fc_scheduler_spawn(fc_scheduler *scheduler, void (*body)(void *context), void *context,
                        void *process);

/* None of the process's fibers runs for this long, from when the caller next gives way. 0 ends it.
 */
void fc_scheduler_pause(fc_scheduler *scheduler, const void *process, int64_t duration_ms);

/* Called outside any fiber. The second ends every sleep at once, until all fibers have returned. */
void fc_scheduler_run(fc_scheduler *scheduler, int64_t duration_ms);
void fc_scheduler_finish(fc_scheduler *scheduler);

/* Called by a fiber. */
void *fc_scheduler_process(const fc_scheduler *scheduler);
void fc_scheduler_sleep(fc_scheduler *scheduler, int64_t duration_ms);
void fc_scheduler_await(fc_scheduler *scheduler, fc_topic topic, int64_t most_ms);
void fc_scheduler_await_signal(fc_scheduler *scheduler, const void *signal, int64_t most_ms);
void fc_scheduler_signal(fc_scheduler *scheduler, const void *signal);

#endif
