#include "simulation/training.h"

#include "store/cohort.h"

#include <inttypes.h>

enum { FIRST_STATE = 17, STOP_STATE = 300, OUTPUT_PADDING = 5000, MOST_STEPS = 3 };

static const int64_t row_padding[FC_MODEL_TABLES] = {FC_MODEL_STATE_PADDING,
                                                     FC_MODEL_WEIGHT_PADDING};

typedef struct exchange {
    const fc_snapshot *before;
    fc_snapshot after;
    int64_t total, written;
    int64_t result;                       /* The last client's, in a step that gives results. */
    int64_t totals[FC_MODEL_WEIGHT_KEYS]; /* By key; 0 if no client had it. */
} exchange;

typedef struct step_model {
    const char *name;
    int64_t every;
    bool (*work)(exchange *e, int64_t x); /* False if the client fails. */
    void (*update)(exchange *e);
    bool needs_clients, pads_output, is_before, gives_results;
} step_model;

typedef struct job_model {
    const char *name;
    step_model steps[MOST_STEPS];
    bool has_stop;
} job_model;

static void advance(exchange *e, size_t table, int64_t key, int64_t change) {
    e->after.counts[table][key] = (e->before->counts[table][key] * 3 + change) % 9973;
    e->after.live_bytes += e->after.is_changed[table][key] ? 0 : row_padding[table];
    e->after.is_changed[table][key] = true;
    e->written += row_padding[table];
}

/* Gives the count that the client had. */
static int64_t advance_client(exchange *e, int64_t x) {
    advance(e, FC_MODEL_STATES, x % FC_MODEL_FRAGILE, e->before->server % 7 + 1);
    return e->before->counts[FC_MODEL_STATES][x % FC_MODEL_FRAGILE];
}

static void select_weights(exchange *e, int64_t x, int64_t addend) {
    const int64_t keys[] = {x % 2, 2 + (x + e->before->server) % 10};
    for (size_t i = 0; i < FC_COUNT_OF(keys); i++) {
        const int64_t term = e->before->counts[FC_MODEL_WEIGHTS][keys[i]] + x + addend;
        e->totals[keys[i]] += term;
        e->total += term;
    }
}

static bool multiply(exchange *e, int64_t x) {
    e->total += x * e->before->server;
    return true;
}

static bool add_digit(exchange *e, int64_t x) {
    e->total += (x + e->before->server) % 10;
    return true;
}

static bool take_largest(exchange *e, int64_t x) {
    e->total = FC_MAX(e->total, x * e->before->server % 13);
    return true;
}

/* A fragile client either has an error, or a new state and an update that is refused. */
static bool recall(exchange *e, int64_t x) {
    if (x >= FC_MODEL_FRAGILE && (x + e->before->server) % 3 != 0) return false;
    e->total += x + advance_client(e, x);
    return true;
}

static bool look_up(exchange *e, int64_t x) {
    select_weights(e, x, 0);
    return true;
}

static bool look_up_and_recall(exchange *e, int64_t x) {
    select_weights(e, x, advance_client(e, x));
    return true;
}

static bool draw(exchange *e, int64_t x) {
    if (x >= FC_MODEL_FRAGILE && (x + e->before->server) % 3 == 0) return false;
    e->after.counts[FC_MODEL_KEPT][x % FC_MODEL_FRAGILE] = (x + e->before->server) % 97;
    e->written += FC_MODEL_STATE_PADDING;
    e->total += x;
    return true;
}

static bool take_largest_kept(exchange *e, int64_t x) {
    e->total = FC_MAX(e->total, e->before->counts[FC_MODEL_KEPT][x % FC_MODEL_FRAGILE]);
    return true;
}

static bool add_kept(exchange *e, int64_t x) {
    e->result = e->before->server + e->before->counts[FC_MODEL_KEPT][x % FC_MODEL_FRAGILE];
    return true;
}

static void give_server_result(exchange *e) {
    e->total = e->before->server;
}

static void keep(exchange *e) {
    (void)e;
}

static void grow(exchange *e) {
    e->after.server += e->total + 1;
}

static void mix(exchange *e) {
    e->after.server = (e->after.server + e->total + 1) % 1009;
}

static void mix_and_write_back(exchange *e) {
    mix(e);
    for (int64_t key = 0; key < FC_MODEL_WEIGHT_KEYS; key++) {
        if (e->totals[key] > 0) advance(e, FC_MODEL_WEIGHTS, key, e->totals[key]);
    }
}

static const job_model jobs[] = {
    {"steps",
     {{"note", 2, multiply, keep, .pads_output = true},
      {"train", 1, add_digit, .update = grow},
      {"top", 1, take_largest, grow, .needs_clients = true}},
     .has_stop = true},
    {"states", .steps = {{NULL, 1, recall, .update = mix}}},
    {"table", .steps = {{NULL, 1, look_up, .update = mix_and_write_back}}},
    {"experiment", .steps = {{"train", 1, look_up_and_recall, .update = mix_and_write_back},
                             {"recall", 2, recall, .update = mix},
                             {"evaluate", 3, look_up, .update = mix}}},
    {"chain", .steps = {{NULL, 1, draw, mix, .is_before = true},
                        {NULL, 1, take_largest_kept, mix, .needs_clients = true, .is_before = true},
                        {NULL, 1, recall, .update = mix}}},
    {"both", .steps = {{NULL, 1, draw, mix, .is_before = true},
                       {NULL, 1, add_kept, give_server_result, .gives_results = true}}},
};

typedef struct run_model {
    fc_workload *workload;
    const fc_secret *key;
    int64_t round;
    fc_snapshot now;
    fc_buffer members, output;

    /* Of the step under way and its `before`, during which now.server is what was handed on. */
    int64_t state, written;
    bool is_left_out[FC_MODEL_MOST_KEYS];
    bool lacks_aggregate;
} run_model;

/* Who is drawn or sampled is taken from the product; tests/unit/store checks that. */
static void choose_members(run_model *m, int64_t population, bool takes_all) {
    const fc_submission *options = &m->workload->submission;
    m->members.size = 0;
    if (!takes_all && options->has_sample_rate) {
        fc_cohort_sample(m->key, m->round, population, options->sample_rate, &m->members);
    } else if (!takes_all && options->cohort) {
        fc_cohort_draw(options->seed, m->round, population, options->cohort,
                       fc_buffer_extend(&m->members, (size_t)options->cohort * sizeof(int64_t)));
    } else {
        for (int64_t i = 0; i < population; i++) {
            if (takes_all || !options->cohorts_path || fc_model_is_listed(m->round, i))
                *FC_PUSH(int64_t, &m->members) = i;
        }
    }
}

static void describe_output(run_model *m, const step_model *step, int64_t total) {
    if (step->name) fc_buffer_printf(&m->output, "%s=", step->name);
    fc_buffer_printf(&m->output, "%" PRId64, total);
    if (step->pads_output) fc_buffer_printf(&m->output, " %0*d", OUTPUT_PADDING, 0);
    if (step->name) fc_buffer_append_text(&m->output, ";");
}

/* Gives false if a client fails the run. */
static bool play_exchange(run_model *m, const step_model *step) {
    fc_workload *workload = m->workload;
    const bool has_own_clients =
        step->name && fc_bytes_equal(workload->own_clients.step, fc_bytes_of(step->name));
    const fc_buffer *numbers = has_own_clients ? &workload->own_numbers : &workload->numbers;
    choose_members(m, (int64_t)FC_ITEM_COUNT(int64_t, numbers), has_own_clients);
    exchange e = {.before = &m->now, .after = m->now, .written = m->written};
    bool has_clients = false;
    for (size_t i = 0; i < FC_ITEM_COUNT(int64_t, &m->members); i++) {
        const int64_t client = FC_ITEMS(int64_t, &m->members)[i];
        const bool succeeds =
            !m->is_left_out[client] && step->work(&e, FC_ITEMS(int64_t, numbers)[client]);
        has_clients |= succeeds;
        m->is_left_out[client] = !succeeds;
        if (!succeeds && !workload->submission.skips_failures) {
            workload->failing_client = client;
            return false;
        }
        if (step->is_before || (succeeds && !step->gives_results)) continue;
        fc_buffer_printf(&workload->expected, "%" PRId64 " c%" PRId64 " ", m->round, client);
        if (succeeds)
            fc_buffer_printf(&workload->expected, "%" PRId64 "\n", e.result);
        else
            fc_buffer_append_text(&workload->expected, "failed\n");
    }
    m->lacks_aggregate |= step->needs_clients && !has_clients;
    if (m->lacks_aggregate) return true;
    step->update(&e);
    if (!step->is_before) describe_output(m, step, e.total);
    m->written = e.written;
    e.after.most_written = FC_MAX(e.after.most_written, e.written);
    m->now = e.after;
    return true;
}

static void end_step(run_model *m, const step_model *step) {
    if (m->lacks_aggregate || step->gives_results) m->now.server = m->state;
    m->state = m->now.server;
    m->written = 0;
    m->lacks_aggregate = false;
    memset(m->is_left_out, 0, sizeof m->is_left_out);
}

static void take_snapshots(run_model *m, size_t count) {
    fc_snapshot snapshot = m->now;
    snapshot.server = m->state;
    for (size_t i = 0; i < count; i++)
        *FC_PUSH(fc_snapshot, &m->workload->snapshots) = snapshot;
}

static bool play_round(run_model *m, const job_model *job) {
    m->output.size = 0;
    for (const step_model *step = job->steps; step < job->steps + MOST_STEPS && step->work;
         step++) {
        take_snapshots(m, 1);
        if (m->round % step->every == 0 && !play_exchange(m, step)) return false;
        if (!step->is_before) end_step(m, step);
    }
    if (m->output.size > 0)
        fc_buffer_printf(&m->workload->expected, "%" PRId64 "  %s\n", m->round,
                         fc_buffer_text(&m->output));
    return !job->has_stop || m->now.server < STOP_STATE;
}

static void give_states(fc_snapshot *first, size_t clients) {
    for (size_t i = 0; i < clients; i++) {
        first->counts[FC_MODEL_STATES][i] = fc_model_given_state((int64_t)i);
        if (first->counts[FC_MODEL_STATES][i] == 0) continue;
        first->is_changed[FC_MODEL_STATES][i] = true;
        first->live_bytes += FC_MODEL_STATE_PADDING;
    }
}

void fc_training_expect(fc_workload *workload, const fc_secret *key) {
    const job_model *job = jobs;
    while (strcmp(job->name, workload->name) != 0)
        job++;
    const fc_submission *options = &workload->submission;
    const int64_t first_round = FC_MAX(options->first_round, 1);
    run_model m = {workload, key, first_round, .now.server = FIRST_STATE, .state = FIRST_STATE};
    for (int64_t i = 0; i < FC_MODEL_WEIGHT_KEYS; i++)
        m.now.counts[FC_MODEL_WEIGHTS][i] = fc_model_first_weight(i);
    if (options->client_state_path) give_states(&m.now, FC_ITEM_COUNT(int64_t, &workload->numbers));

    take_snapshots(&m, 1 + (size_t)(first_round - 1) * options->job->step_count);
    while (m.round < first_round + options->rounds && play_round(&m, job))
        m.round++;
    take_snapshots(&m, options->job->step_count); /* The last checkpoint names one of these. */
    fc_buffer_free(&m.members);
    fc_buffer_free(&m.output);
}

const fc_snapshot *fc_training_snapshot(const fc_workload *workload, int64_t number) {
    const bool exists = number < (int64_t)FC_ITEM_COUNT(fc_snapshot, &workload->snapshots);
    return exists ? &FC_ITEMS(fc_snapshot, &workload->snapshots)[number] : NULL;
}
