#include "messages/layouts.h"

#include <assert.h>

static void run_id(fc_walk *w, fc_message *m) {
    fc_bytes id = fc_bytes_of(m->run);
    fc_walk_text(w, "run", &id);
    if (!w->in || (id.size == 0 && m->kind == FC_MESSAGE_HEARTBEAT)) return;
    if (fc_run_id_is_valid(id))
        memcpy(m->run, id.data, id.size);
    else
        fc_wire_break(w->in);
}

static void round_id(fc_walk *w, fc_message *m) {
    run_id(w, m);
    fc_walk_long(w, "round", &m->round, 1, FC_MAX_ROUNDS);
}

static void shard_id(fc_walk *w, fc_message *m) {
    round_id(w, m);
    fc_walk_long(w, "shard", &m->shard, 0, FC_MAX_CLIENTS);
}

static void payload(fc_walk *w, const char *name, fc_payload *value) {
    fc_walk_record(w, name, fc_walk_payload, value);
}

static void max_key(fc_walk *w, int64_t *value) {
    fc_walk_long(w, "max_key", value, INT32_MIN, INT32_MAX);
}

static void client_failure(fc_walk *w, void *item) {
    fc_client_failure *failure = item;
    fc_walk_count(w, "round", &failure->round);
    fc_walk_text(w, "client_id", &failure->client_id);
    fc_walk_text(w, "cause", &failure->cause);
}

/* Assigning only when decoding keeps encoding free of writes, so threads may share a message. */
#define WALK_ARRAY(w, name, walker, items, count)                                                  \
    do {                                                                                           \
        const void *walked = fc_walk_array(w, name, walker, sizeof *(items), items, &(count));     \
        if ((w)->in) (items) = walked;                                                             \
    } while (0)

static void walk_chunk(fc_walk *w, fc_message *m) {
    fc_walk_bytes(w, "data", &m->chunk);
}

static void walk_run(fc_walk *w, fc_message *m) {
    static const char *const forms[] = {"broadcast", "mapreduce", NULL};
    fc_run_record *r = &m->record;
    run_id(w, m);
    fc_walk_count(w, "created_ms", &r->created_ms);
    fc_walk_bits(w, "fingerprint", &r->fingerprint);
    fc_walk_bool(w, "is_private", &r->is_private);
    fc_walk_long(w, "home", &r->home, 0, INT32_MAX);
    fc_walk_count(w, "output_offset", &r->output_offset);
    const int form = fc_walk_enum(w, "form", forms, r->is_mapreduce);
    if (w->in) r->is_mapreduce = form;
    fc_walk_long(w, "rounds", &r->rounds, 1, FC_MAX_ROUNDS);
    fc_walk_long(w, "population", &r->population, 0, FC_MAX_CLIENTS);
    fc_walk_long(w, "cohort", &r->cohort, 0, r->population);
    fc_walk_long(w, "shard_size", &r->shard_size, 1, FC_MAX_SHARD_SIZE);
    fc_walk_long(w, "window", &r->window, 1, FC_MAX_WINDOW);
    fc_walk_bits(w, "seed", &r->seed);
    fc_walk_bool(w, "skips_failures", &r->skips_failures);
    fc_walk_bool(w, "keeps_rounds", &r->keeps_rounds);
    fc_walk_count(w, "client_timeout_ms", &r->client_timeout_ms);
    fc_walk_bits(w, "db_digest", &r->db_digest);
    max_key(w, &r->max_key);
    payload(w, "job", &r->job);
    payload(w, "index", &r->index);
}

static void walk_checkpoint(fc_walk *w, fc_message *m) {
    static const char *const states[] = {"pending", "running", "succeeded", "failed", NULL};
    fc_checkpoint *c = &m->checkpoint;
    run_id(w, m);
    fc_walk_count(w, "serial", &c->serial);
    fc_walk_count(w, "epoch", &c->epoch);
    const int state = fc_walk_enum(w, "state", states, (int)c->state);
    if (w->in) c->state = (fc_run_state)state;
    fc_walk_long(w, "round", &m->round, 1, FC_MAX_ROUNDS + 1);
    fc_walk_long(w, "next_shard", &c->next_shard, 0, FC_MAX_CLIENTS);
    WALK_ARRAY(w, "held", NULL, c->held, c->held_count);
    payload(w, "server_state", &c->server_state);
    payload(w, "accumulator", &c->accumulator);
    fc_walk_count(w, "outputs", &c->outputs);
    fc_walk_count(w, "clients_done", &c->clients_done);
    fc_walk_count(w, "clients_failed", &c->clients_failed);
    fc_walk_count(w, "slice_bytes", &c->slice_bytes);
    fc_walk_count(w, "started_ms", &c->started_ms);
    fc_walk_count(w, "updated_ms", &c->updated_ms);
    fc_walk_text(w, "error", &c->error);
    WALK_ARRAY(w, "failures", client_failure, c->failures, c->failure_count);
    fc_walk_bytes(w, "latest_output", &c->latest_output);
}

static void walk_mark(fc_walk *w, fc_message *m) {
    static const char *const actions[] = {"cancelled", "freed", NULL};
    run_id(w, m);
    const int action = fc_walk_enum(w, "action", actions, (int)m->mark);
    if (w->in) m->mark = (fc_mark)action;
}

static void walk_round(fc_walk *w, fc_message *m) {
    round_id(w, m);
    payload(w, "server_state", &m->task.server_state);
}

static void broadcast_fields(fc_walk *w, fc_task *task) {
    payload(w, "context", &task->context);
    payload(w, "server_state", &task->server_state);
    max_key(w, &task->max_key);
}

static void walk_context(fc_walk *w, fc_message *m) {
    round_id(w, m);
    broadcast_fields(w, &m->task);
}

static void walk_task(fc_walk *w, fc_message *m) {
    shard_id(w, m);
    broadcast_fields(w, &m->task);
    WALK_ARRAY(w, "members", NULL, m->task.members, m->task.member_count);
}

static void walk_request(fc_walk *w, fc_message *m) {
    fc_request *r = &m->request;
    shard_id(w, m);
    fc_walk_count(w, "batch", &r->batch);
    fc_walk_count(w, "attempt", &r->attempt);
    fc_walk_long(w, "reply_partition", &r->reply_partition, 0, INT32_MAX);
    payload(w, "server_state", &r->server_state);
    payload(w, "keys", &r->keys);
}

static void walk_slices(fc_walk *w, fc_message *m) {
    fc_slices *s = &m->slices;
    shard_id(w, m);
    fc_walk_count(w, "batch", &s->batch);
    fc_walk_count(w, "attempt", &s->attempt);
    fc_walk_bits(w, "keys_digest", &s->keys_digest);
    fc_walk_text(w, "refusal", &s->refusal);
    payload(w, "slices", &s->slices);
}

static void walk_partial(fc_walk *w, fc_message *m) {
    fc_partial *p = &m->partial;
    shard_id(w, m);
    fc_walk_long(w, "clients_done", &p->clients_done, 0, FC_MAX_SHARD_SIZE);
    fc_walk_long(w, "clients_failed", &p->clients_failed, 0, FC_MAX_SHARD_SIZE);
    fc_walk_long(w, "slice_bytes", &p->slice_bytes, 0, INT64_C(1) << 48);
    WALK_ARRAY(w, "failures", client_failure, p->failures, p->failure_count);
    WALK_ARRAY(w, "parts", fc_walk_payload, p->parts, p->part_count);
    payload(w, "accumulator", &p->accumulator);
    WALK_ARRAY(w, "spent", fc_walk_payload, p->spent, p->spent_count);
}

static void walk_notice(fc_walk *w, fc_message *m) {
    run_id(w, m);
    fc_walk_count(w, "round", &m->round);
    fc_walk_long(w, "shard", &m->shard, FC_NO_SHARD, FC_MAX_CLIENTS);
    fc_walk_text(w, "fault", &m->fault);
}

static void walk_output(fc_walk *w, fc_message *m) {
    fc_output *o = &m->output;
    round_id(w, m);
    fc_walk_count(w, "sequence", &o->sequence);
    fc_walk_bool(w, "is_last", &o->is_last);
    fc_walk_count(w, "chunk", &o->chunk);
    fc_walk_count(w, "chunks", &o->chunks);
    fc_walk_bits(w, "digest", &o->digest);
    fc_walk_bytes(w, "data", &o->data);
}

static void walk_heartbeat(fc_walk *w, fc_message *m) {
    fc_heartbeat *h = &m->heartbeat;
    run_id(w, m);
    fc_walk_text(w, "worker", &h->worker);
    fc_walk_text(w, "stage", &h->stage);
    fc_walk_text(w, "host", &h->host);
    fc_walk_count(w, "pid", &h->pid);
    fc_walk_bool(w, "is_private", &h->is_private);
    fc_walk_bool(w, "has_left", &h->has_left);
    fc_walk_count(w, "time_ms", &h->time_ms);
}

static void walk_rejection(fc_walk *w, fc_message *m) {
    fc_rejection *r = &m->rejection;
    fc_walk_text(w, "topic", &r->topic);
    fc_walk_count(w, "partition", &r->partition);
    fc_walk_count(w, "offset", &r->offset);
    fc_walk_text(w, "cause", &r->cause);
    fc_walk_count(w, "time_ms", &r->time_ms);
}

const fc_layout *fc_layout_of(fc_message_kind kind) {
    static const fc_layout layouts[FC_MESSAGE_KIND_COUNT] = {
        [FC_MESSAGE_CHUNK] = {"Chunk", 0x1ae101660a0f9e99, walk_chunk},
        [FC_MESSAGE_RUN] = {"Run", 0x7b920d3de8aa0398, walk_run},
        [FC_MESSAGE_CHECKPOINT] = {"Checkpoint", 0x1d4e4a4dcbe0be71, walk_checkpoint},
        [FC_MESSAGE_MARK] = {"Mark", 0x6fd474659944bbc6, walk_mark},
        [FC_MESSAGE_ROUND] = {"Round", 0x133975e1eb1a08e1, walk_round},
        [FC_MESSAGE_CONTEXT] = {"Context", 0xd3d546412393837d, walk_context},
        [FC_MESSAGE_TASK] = {"Task", 0x401c6b12c383b600, walk_task},
        [FC_MESSAGE_REQUEST] = {"Request", 0x023145b8c7fde406, walk_request},
        [FC_MESSAGE_SLICES] = {"Slices", 0x93cc9b835c143067, walk_slices},
        [FC_MESSAGE_PARTIAL] = {"Partial", 0x5b39e68c8c2bce06, walk_partial},
        [FC_MESSAGE_NOTICE] = {"Notice", 0x7ae913b208ca1da6, walk_notice},
        [FC_MESSAGE_OUTPUT] = {"Output", 0xf6999683fb6a3c70, walk_output},
        [FC_MESSAGE_HEARTBEAT] = {"Heartbeat", 0x7695f6b82cc21bf9, walk_heartbeat},
        [FC_MESSAGE_REJECTION] = {"Rejection", 0x7e4f9c7f96405a16, walk_rejection},
    };
    assert(kind > FC_MESSAGE_NONE && kind < FC_MESSAGE_KIND_COUNT);
    return &layouts[kind];
}
