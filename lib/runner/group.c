/* The intake of a standing worker: its share of the stage's topic. */
#include "runner/intake.h"

typedef struct group {
    fc_intake base;
    fc_queue *queue;
    const fc_stage *stage;
    fc_member *member; /* Joins at the first poll, and again after a failure. */
    int32_t partitions;
    bool *owned;
} group;

static void leave(group *self) {
    fc_member_close(self->member);
    self->member = NULL;
    memset(self->owned, 0, (size_t)self->partitions * sizeof *self->owned);
}

static fc_status poll(fc_intake *base, int wait_ms, fc_delivery *delivery, fc_error *err) {
    group *self = (group *)base;
    fc_status status =
        self->member ? FC_OK : fc_member_open(self->queue, self->stage->input, &self->member, err);
    if (status == FC_OK) status = fc_member_poll(self->member, wait_ms, delivery, err);
    if (status != FC_OK && status != FC_ERR_CORRUPT) leave(self);
    if (status != FC_OK) {
        delivery->kind = FC_DELIVERY_NONE;
        return status;
    }
    const int32_t partition = delivery->record.partition;
    const bool is_assigned = delivery->kind == FC_DELIVERY_ASSIGNED;
    if ((is_assigned || delivery->kind == FC_DELIVERY_REVOKED) && partition < self->partitions)
        self->owned[partition] = is_assigned;
    return FC_OK;
}

static void keep_alive(fc_intake *base) {
    if (((group *)base)->member) fc_member_keep_alive(((group *)base)->member);
}

static void acknowledge(fc_intake *base, const fc_place *unhandled, size_t count) {
    if (((group *)base)->member) fc_member_acknowledge(((group *)base)->member, unhandled, count);
}

static bool serves(const fc_intake *base, const fc_message *run) {
    (void)base;
    return !run->record.is_private;
}

static bool owns(const fc_intake *base, int32_t partition) {
    const group *self = (const group *)base;
    return partition < self->partitions && self->owned[partition];
}

static void close_group(fc_intake *base) {
    leave((group *)base);
    free(((group *)base)->owned);
    free(base);
}

fc_intake *fc_intake_of_group(fc_queue *queue, const fc_stage *stage) {
    static const fc_intake_ops ops = {poll, keep_alive, acknowledge, serves, owns, close_group};
    group *self = fc_alloc(1, sizeof *self);
    *self =
        (group){.base = {.ops = &ops, .wait_ms = 100, .refresh_ms = 250, .outage_ms = INT64_MAX},
                .queue = queue,
                .stage = stage,
                .partitions = fc_queue_partitions(queue, stage->input)};
    self->owned = fc_alloc((size_t)self->partitions, sizeof *self->owned);
    return &self->base;
}
