/* Members of the faulty queue. The world knows who owns a partition; a member only believes. */
#include "simulation/faulty_queue_world.h"

enum { MAX_REPEATED = 4 };

typedef struct belief {
    bool owned;
    uint64_t generation;
    int64_t start, next; /* Where its reading began, and where it goes on. */
    int64_t handed;      /* Past the last record delivered. */
    int64_t stalled_until_ms;
} belief;

typedef struct fc_sim_member {
    fc_member base;
    fc_world *world;
    fc_topic topic;
    int32_t partition_count, last_served;
    bool in_session;
    int64_t heard_ms, paused_until_ms, deluded_until_ms;
    fc_record *lent;
    belief beliefs[];
} member;

static fc_sim_group *group_of(const member *self) {
    return &self->world->groups[self->topic];
}

static fc_sim_log *log_of(const member *self, int32_t partition) {
    return fc_sim_log_of(self->world, self->topic, partition);
}

static bool is_cut_off(const member *self) {
    return fc_sim_is_cut_off(fc_sim_handle_of(self->base.queue));
}

static int64_t random_delay_ms(fc_world *world) {
    return 1 + (int64_t)fc_random_below(&world->random, (uint64_t)world->options.max_delay_ms);
}

static void join(member *self) {
    self->in_session = true;
    self->heard_ms = self->world->now_ms;
    *FC_PUSH(member *, &group_of(self)->members) = self;
}

static void leave_roster(member *self) {
    fc_buffer *roster = &group_of(self)->members;
    member **members = FC_ITEMS(member *, roster);
    size_t kept = 0;
    for (size_t i = 0; i < FC_ITEM_COUNT(member *, roster); i++)
        if (members[i] != self) members[kept++] = members[i];
    roster->size = kept * sizeof(member *);
}

static void evict(member *self) {
    leave_roster(self);
    for (int32_t i = 0; i < self->partition_count; i++)
        if (log_of(self, i)->owner == self) log_of(self, i)->owner = NULL;
    self->in_session = false;
}

bool fc_faulty_queue_wedge(fc_queue *queue, fc_topic topic) {
    fc_world *world = fc_sim_handle_of(queue)->world;
    member *self = NULL;
    int32_t owned = 0;
    for (int32_t i = 0; i < queue->partitions[topic]; i++) {
        member *owner = fc_sim_log_of(world, topic, i)->owner;
        if (!owner || owner->base.queue != queue) continue;
        self = owner;
        owned++;
    }
    if (!self || owned == queue->partitions[topic]) return false;
    leave_roster(self);
    return true;
}

static void expire_sessions(const member *self) {
    const fc_buffer *roster = &group_of(self)->members;
    for (size_t i = FC_ITEM_COUNT(member *, roster); i-- > 0;) {
        member *other = FC_ITEMS(member *, roster)[i];
        if (self->world->now_ms - other->heard_ms > self->world->options.session_timeout_ms)
            evict(other);
    }
}

static bool is_due(const member *self, int32_t partition) {
    const fc_sim_group *group = group_of(self);
    const size_t count = FC_ITEM_COUNT(member *, &group->members);
    if (count == 0) return false;
    const size_t place = ((uint64_t)partition + group->generation) % count;
    return FC_ITEMS(member *, &group->members)[place] == self;
}

static bool revoke_one(member *self, fc_delivery *delivery) {
    for (int32_t i = 0; i < self->partition_count; i++) {
        belief *partition = &self->beliefs[i];
        if (!partition->owned) continue;
        if (is_due(self, i) && partition->generation == group_of(self)->generation) continue;
        partition->owned = false;
        if (log_of(self, i)->owner == self) log_of(self, i)->owner = NULL;
        *delivery = (fc_delivery){FC_DELIVERY_REVOKED, {.partition = i}};
        return true;
    }
    return false;
}

static bool assign_one(member *self, fc_delivery *delivery) {
    if (!self->in_session) join(self);
    for (int32_t i = 0; i < self->partition_count; i++) {
        fc_sim_log *log = log_of(self, i);
        if (log->owner || !is_due(self, i)) continue;
        log->owner = self;
        const int64_t start = log->acknowledged;
        self->beliefs[i] = (belief){true, group_of(self)->generation, start, start, start, 0};
        *delivery = (fc_delivery){FC_DELIVERY_ASSIGNED, {.partition = i}};
        return true;
    }
    return false;
}

static void hand_over(member *self, const fc_record *record, fc_delivery *delivery) {
    fc_world *world = self->world;
    belief *partition = &self->beliefs[record->partition];
    self->lent = fc_sim_copy_for_reader(fc_sim_handle_of(self->base.queue), record);
    *delivery = (fc_delivery){FC_DELIVERY_RECORD, *self->lent};
    partition->next = partition->handed = record->offset + 1;
    if (fc_sim_strikes(world, FC_FAULT_REPEAT)) {
        const int64_t back = (int64_t)fc_random_below(&world->random, MAX_REPEATED);
        partition->next = FC_MAX(partition->start, record->offset - back);
    }
    if (fc_sim_strikes(world, FC_FAULT_INTERLEAVE))
        self->last_served =
            (int32_t)fc_random_below(&world->random, (uint64_t)self->partition_count);
}

static bool deliver_one(member *self, fc_delivery *delivery) {
    fc_world *world = self->world;
    for (int32_t turn = 0; turn < self->partition_count; turn++) {
        self->last_served = (self->last_served + 1) % self->partition_count;
        belief *partition = &self->beliefs[self->last_served];
        if (!partition->owned || world->now_ms < partition->stalled_until_ms) continue;
        const fc_record *record =
            fc_sim_next_visible(world, log_of(self, self->last_served), partition->next);
        if (!record) continue;
        if (fc_sim_strikes(world, FC_FAULT_DELAY)) {
            partition->stalled_until_ms = world->now_ms + random_delay_ms(world);
            continue;
        }
        hand_over(self, record, delivery);
        return true;
    }
    return false;
}

static bool try_poll(member *self, fc_delivery *delivery) {
    const int64_t now_ms = self->world->now_ms;
    if (now_ms < self->paused_until_ms) return false;
    if (now_ms < self->deluded_until_ms) return deliver_one(self, delivery);
    self->heard_ms = now_ms;
    expire_sessions(self);
    return revoke_one(self, delivery) || assign_one(self, delivery) || deliver_one(self, delivery);
}

static void disturb_group(member *self) {
    fc_world *world = self->world;
    if (!self->in_session) return;
    if (fc_sim_strikes(world, FC_FAULT_REASSIGN)) group_of(self)->generation++;
    if (!fc_sim_strikes(world, FC_FAULT_ZOMBIE)) return;
    evict(self);
    self->paused_until_ms = world->now_ms + random_delay_ms(world);
    self->deluded_until_ms = self->paused_until_ms + random_delay_ms(world);
}

static void take_back_record(member *self) {
    free(self->lent);
    self->lent = NULL;
}

fc_status fc_sim_member_poll(fc_member *base, int wait_ms, fc_delivery *delivery, fc_error *err) {
    member *self = (member *)base;
    fc_sim_handle *handle = fc_sim_handle_of(base->queue);
    const int64_t deadline_ms = self->world->now_ms + wait_ms;
    take_back_record(self);
    if (fc_sim_is_cut_off(handle)) return fc_sim_check_alive(handle, err);
    disturb_group(self);
    for (bool waiting = true; waiting;)
        waiting = !try_poll(self, delivery) && fc_sim_wait(handle, self->topic, deadline_ms);
    return fc_sim_check_alive(handle, err);
}

void fc_sim_member_acknowledge(fc_member *base, const fc_place *unhandled, size_t count) {
    member *self = (member *)base;
    if (is_cut_off(self) || fc_sim_strikes(self->world, FC_FAULT_LOST_ACKNOWLEDGEMENT)) return;
    for (int32_t i = 0; i < self->partition_count; i++) {
        fc_sim_log *log = log_of(self, i);
        if (log->owner == self)
            log->acknowledged = fc_handled_end(i, self->beliefs[i].handed, unhandled, count);
    }
}

void fc_sim_member_keep_alive(fc_member *base) {
    member *self = (member *)base;
    if (!is_cut_off(self)) self->heard_ms = self->world->now_ms;
}

fc_status fc_sim_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    if (fc_sim_is_cut_off(handle)) return fc_sim_check_alive(handle, err);
    const int32_t count = queue->partitions[topic];
    member *self = fc_sim_alloc(handle->world, sizeof *self + (size_t)count * sizeof(belief));
    self->base.queue = queue;
    self->world = handle->world;
    self->topic = topic;
    self->partition_count = count;
    join(self);
    *out = &self->base;
    return FC_OK;
}

void fc_sim_member_close(fc_member *base) {
    member *self = (member *)base;
    take_back_record(self);
    if (!is_cut_off(self)) evict(self);
    base->queue = NULL; /* It may still own partitions, and a new handle may get that address. */
}
