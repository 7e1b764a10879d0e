/* What a private run does while its clients are still being read: it keeps the processes that were
 * started to check the job, and computes the first context. The stages cannot tell. */
#ifndef FC_CLIENT_HEAD_START_H
#define FC_CLIENT_HEAD_START_H

#include "job/program.h"

typedef struct fc_head_start fc_head_start;

/* `job` is borrowed. */
fc_head_start *fc_head_start_new(const fc_job *job);

/* Accepts NULL. The computations that it gave out must have been closed. */
void fc_head_start_free(fc_head_start *head_start);

/* Begins to start `count` further processes for the clients' computation, if it has an engine whose
 * processes start slowly, and so lets them load while the job is being checked. At most once, and
 * to be awaited before anything that `policy` borrows is freed. */
void fc_head_start_children(fc_head_start *head_start, const fc_engine_policy *policy,
                            size_t count);
void fc_head_start_await_children(fc_head_start *head_start);

/* Takes the computations that `program`, which is at the first exchange, has open. If that computes
 * a context, it may also take *server, whose encoding has `server_digest`, and begin on that.
 * *server may be NULL. At most once. */
void fc_head_start_begin(fc_head_start *head_start, fc_program *program, fc_column **server,
                         uint64_t server_digest);

/* For fc_engine_policy's take_spare. Any thread may call it. */
fc_computation *fc_head_start_take(void *head_start, const fc_computation_spec *spec);

#endif
