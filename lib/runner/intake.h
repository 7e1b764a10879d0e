/* Whom a runner serves, and where its records come from. A standing worker shares a topic with
 * others and serves every run; a private run has its own feed and nobody else. */
#ifndef FC_RUNNER_INTAKE_H
#define FC_RUNNER_INTAKE_H

#include "runner/runner.h"

typedef struct fc_intake fc_intake;

typedef struct fc_intake_ops {
    /* As fc_member_poll. After a failure there may be a record all the same, or no partition left.
     */
    fc_status (*poll)(fc_intake *self, int wait_ms, fc_delivery *delivery, fc_error *err);
    void (*keep_alive)(fc_intake *self);
    void (*acknowledge)(fc_intake *self, const fc_place *unhandled, size_t count);
    bool (*serves)(const fc_intake *self, const fc_message *run);
    bool (*owns)(const fc_intake *self, int32_t partition);
    void (*close)(fc_intake *self);
} fc_intake_ops;

struct fc_intake {
    const fc_intake_ops *ops;
    /* If set, there is no other run to wait for a step, and no other worker to take it over. */
    const char *only_run;
    int wait_ms;        /* Bounds how long it takes to stop. */
    int64_t refresh_ms; /* Bounds how long unwanted work goes on. */
    int64_t outage_ms;  /* How long the queue may be away. */
};

fc_intake *fc_intake_of_group(fc_queue *queue, const fc_stage *stage);
fc_intake *fc_intake_of_feed(fc_feed *feed);

#endif
