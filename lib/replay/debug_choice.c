#include "replay/debug_choice.h"

#include "base/text.h"
#include "replay/lone_client.h"
#include "replay/queued_run.h"
#include "store/cohort.h"

#include <inttypes.h>

enum { ANY_STEP = -1, NOT_SOUGHT = -2 };

typedef struct chooser {
    fc_rig *rig;
    const fc_run_entry *entry;
    const fc_run_record *run;
    const fc_replay_options *options;
    fc_debug_choice *choice;
    int64_t step;         /* That the user named, or ANY_STEP. */
    int64_t failed_round; /* Of the chosen failure, or 0. */
    fc_cohorts cohorts;
    fc_buffer members;
    int64_t positions[FC_MAX_STEPS]; /* Among each step's clients: -1 if absent, or NOT_SOUGHT. */
} chooser;

void fc_debug_choice_free(fc_debug_choice *choice) {
    fc_buffer_free(&choice->id);
    fc_buffer_free(&choice->cause);
}

static void set_text(fc_buffer *buffer, fc_bytes text) {
    buffer->size = 0;
    fc_buffer_append(buffer, text.data, text.size);
}

static bool is_allowed(const chooser *c, const fc_client_failure *failure) {
    const fc_replay_options *options = c->options;
    return (!options->client || fc_bytes_equal(failure->client_id, fc_bytes_of(options->client))) &&
           (!options->round || failure->round == options->round) &&
           (c->step == ANY_STEP ||
            failure->round % c->rig->recorded_job->steps[c->step].every == 0);
}

/* The later a round, the likelier it is to be on the queue still. */
static void consider(chooser *c, const fc_client_failure *failure) {
    if (failure->round <= c->failed_round || !is_allowed(c, failure)) return;
    c->failed_round = failure->round;
    set_text(&c->choice->id, failure->client_id);
    set_text(&c->choice->cause, failure->cause);
}

static fc_status consider_skipped(void *context, int64_t round, const fc_results *results,
                                  fc_error *err) {
    (void)err;
    const fc_failures *failures = &results->failures;
    for (size_t i = 0; i < failures->count; i++) {
        const fc_bytes id = fc_column_text(results->ids, fc_failures_position(failures, i));
        consider(context,
                 &(fc_client_failure){round, id, fc_bytes_of(fc_failures_cause(failures, i))});
    }
    return FC_OK;
}

/* The checkpoint lists the first few, and the output all but those of private steps. */
static fc_status choose_skipped(chooser *c, fc_error *err) {
    const fc_checkpoint *last = &c->entry->checkpoint.checkpoint;
    for (size_t i = 0; i < last->failure_count; i++)
        consider(c, &last->failures[i]);
    const bool is_settled = c->failed_round && (c->options->round || !c->run->has_fold);
    if (is_settled || last->clients_failed <= (int64_t)last->failure_count) return FC_OK;
    const fc_output_sink sink = {.take = consider_skipped, .context = c};
    return fc_run_read_output(c->rig->source, c->entry, c->rig->recorded_job, &sink, err);
}

static bool is_sampled(const chooser *c, int64_t exchange) {
    const fc_run_record view = fc_run_in_exchange(c->run, exchange, 0);
    return fc_run_is_sampled(&view);
}

static fc_status read_cohort(chooser *c, int64_t exchange, fc_error *err) {
    return fc_cohorts_read(&c->cohorts, fc_exchange_round(c->run, exchange), &c->members, err);
}

static fc_status search_cohort(chooser *c, fc_id_reader *reader, int64_t *position, fc_error *err) {
    for (size_t i = 0; *position < 0 && i < FC_ITEM_COUNT(int64_t, &c->members); i++) {
        const int64_t member = FC_ITEMS(int64_t, &c->members)[i];
        fc_bytes id;
        const fc_status status = fc_id_reader_read(reader, member, &id, err);
        if (status != FC_OK) return status;
        if (fc_bytes_equal(id, fc_buffer_bytes(&c->choice->id))) *position = member;
    }
    return FC_OK;
}

/* No index leads from an id to its page, so this looks first where the client should be: in the
 * cohort, or in the shard at which the run stands. */
static fc_status find_position(chooser *c, int64_t exchange, fc_error *err) {
    const size_t step = fc_exchange_step(c->run, exchange);
    int64_t *position = &c->positions[step];
    if (*position != NOT_SOUGHT) return FC_OK;
    fc_id_reader reader = fc_id_reader_new(c->rig, step);
    const int64_t from = c->entry->checkpoint.checkpoint.next_shard * reader.run.shard_size;
    fc_status status = is_sampled(c, exchange) ? search_cohort(c, &reader, position, err) : FC_OK;
    if (status == FC_OK && *position < 0)
        status = fc_id_reader_find(&reader, fc_buffer_bytes(&c->choice->id), from, position, err);
    fc_id_reader_free(&reader);
    for (size_t i = 0; c->rig->steps[step].index.size == 0 && i < c->run->step_count; i++) {
        if (c->rig->steps[i].index.size == 0) c->positions[i] = *position;
    }
    return status;
}

/* Sets *index to the client's place in the exchange's cohort, or to -1. */
static fc_status find_index(chooser *c, int64_t exchange, int64_t *index, fc_error *err) {
    const size_t step = fc_exchange_step(c->run, exchange);
    *index = -1;
    if ((c->step != ANY_STEP && c->step != (int64_t)step) || c->positions[step] == -1 ||
        fc_exchange_round(c->run, exchange) % c->rig->recorded_job->steps[step].every != 0)
        return FC_OK;
    fc_status status = is_sampled(c, exchange) ? read_cohort(c, exchange, err) : FC_OK;
    if (status == FC_OK) status = find_position(c, exchange, err);
    if (status != FC_OK) return status;
    if (!is_sampled(c, exchange)) *index = c->positions[step];
    for (size_t i = 0; *index < 0 && i < FC_ITEM_COUNT(int64_t, &c->members); i++) {
        if (FC_ITEMS(int64_t, &c->members)[i] == c->positions[step]) *index = (int64_t)i;
    }
    return FC_OK;
}

static void take_exchange(chooser *c, int64_t exchange) {
    c->choice->exchange = exchange;
    c->choice->position = c->positions[fc_exchange_step(c->run, exchange)];
}

/* The last one of the round that has begun. Round 0 is the last round. */
static int64_t last_exchange(const chooser *c, int64_t round) {
    const fc_message *last = &c->entry->checkpoint;
    const int64_t steps = fc_run_step_count(c->run);
    const int64_t begun = last->checkpoint.state == FC_RUN_SUCCEEDED
                              ? (fc_exchange_round(c->run, last->round) - 1) * steps
                              : last->round;
    return round ? FC_MIN(FC_MIN(round, FC_MAX_ROUNDS) * steps, begun) : begun;
}

static fc_status fail_without_work(const chooser *c, int64_t round, fc_error *err) {
    const fc_quoted id = fc_quote(fc_buffer_bytes(&c->choice->id));
    bool was_sought = false, is_known = false;
    for (size_t i = 0; i < c->rig->recorded_job->step_count; i++) {
        was_sought |= c->positions[i] != NOT_SOUGHT;
        is_known |= c->positions[i] >= 0;
    }
    if (was_sought && !is_known)
        fc_error_set(err, "the run has no client %s", id.text);
    else if (round)
        fc_error_set(err, "client %s was given no work in round %" PRId64, id.text, round);
    else
        fc_error_set(err, "client %s was given no work in any round", id.text);
    return c->options->step ? fc_wrap(err, FC_ERR_INPUT, "step %s", c->options->step)
                            : FC_ERR_INPUT;
}

static fc_status choose_last_work(chooser *c, int64_t round, fc_error *err) {
    const int64_t first =
        FC_MAX(fc_run_first_exchange(c->run),
               round ? fc_exchange_of(c->run, FC_MIN(round, FC_MAX_ROUNDS), 0) : 0);
    for (int64_t exchange = last_exchange(c, round); exchange >= first; exchange--) {
        int64_t index;
        const fc_status status = find_index(c, exchange, &index, err);
        if (status != FC_OK) return status;
        if (index < 0) continue;
        take_exchange(c, exchange);
        return FC_OK;
    }
    return fail_without_work(c, round, err);
}

/* Takes the exchange if its Partial says that the client failed. */
static fc_status try_partial(chooser *c, int64_t exchange, int64_t index, fc_error *err) {
    const int64_t shard = index / fc_run_in_exchange(c->run, exchange, 0).shard_size;
    fc_finding found = {0};
    fc_status status =
        fc_queued_find(c->rig, FC_MESSAGE_PARTIAL, exchange, shard, &found.partial, err);
    if (status == FC_OK && found.partial.kind)
        status = fc_finding_read(&found, c->rig, FC_RECORDED, fc_buffer_bytes(&c->choice->id), err);
    if (status == FC_OK && found.outcome.error) {
        take_exchange(c, exchange);
        set_text(&c->choice->cause, fc_bytes_of(found.outcome.error));
    }
    fc_finding_free(&found);
    return status == FC_ERR_GONE ? FC_OK : status;
}

static bool is_named_in_cause(const fc_step *step, const char *cause) {
    static const fc_part parts[] = {FC_PART_CLIENT, FC_PART_CLIENT_KEYS};
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++) {
        const char *name = step->parts[parts[i]] ? step->part_names[parts[i]] : NULL;
        if (name && strncmp(cause, name, strlen(name)) == 0 && cause[strlen(name)] == ':')
            return true;
    }
    return false;
}

/* A failure is listed with its round. Its cause mostly tells the step, and else a Partial does. */
static fc_status choose_failed_step(chooser *c, fc_error *err) {
    const fc_job *job = c->rig->recorded_job;
    for (size_t step = 0; step < job->step_count; step++) {
        if ((c->step != ANY_STEP && c->step != (int64_t)step) ||
            !is_named_in_cause(&job->steps[step], fc_buffer_text(&c->choice->cause)))
            continue;
        c->step = (int64_t)step;
        return choose_last_work(c, c->failed_round, err);
    }
    const int64_t first = fc_exchange_of(c->run, c->failed_round, 0);
    c->choice->cause.size = 0;
    for (int64_t exchange = first; exchange <= last_exchange(c, c->failed_round); exchange++) {
        int64_t index;
        fc_status status = find_index(c, exchange, &index, err);
        if (status == FC_OK && index >= 0) status = try_partial(c, exchange, index, err);
        if (status != FC_OK || c->choice->exchange) return status;
    }
    if (c->step != ANY_STEP) return choose_last_work(c, c->options->round, err);
    const int64_t current = c->entry->checkpoint.round;
    if (c->failed_round == fc_exchange_round(c->run, current))
        return fc_fail(err, FC_ERR_INPUT,
                       "the queue does not tell in which step of round %" PRId64
                       " client %s failed: give --step",
                       c->failed_round, fc_quote(fc_buffer_bytes(&c->choice->id)).text);
    return fc_queued_fail_as_freed(c->rig, first, err);
}

static fc_status take_first_of_cohort(chooser *c, int64_t exchange, fc_error *err) {
    fc_status status = is_sampled(c, exchange) ? read_cohort(c, exchange, err) : FC_OK;
    if (status != FC_OK) return status;
    c->choice->exchange = exchange;
    c->choice->position = c->members.size ? FC_ITEMS(int64_t, &c->members)[0] : 0;
    fc_id_reader reader = fc_id_reader_new(c->rig, fc_exchange_step(c->run, exchange));
    fc_bytes id;
    status = fc_id_reader_read(&reader, c->choice->position, &id, err);
    if (status == FC_OK) set_text(&c->choice->id, id);
    fc_id_reader_free(&reader);
    return status;
}

static fc_status fail_without_failure(const chooser *c, fc_error *err) {
    const fc_checkpoint *last = &c->entry->checkpoint.checkpoint;
    const char *advice = "--client ID runs any client again";
    if (c->options->round || c->options->step)
        return fc_fail(err, FC_ERR_INPUT, "no client is known to have failed there; %s", advice);
    if (fc_run_entry_state(c->entry) != FC_RUN_FAILED)
        return fc_fail(err, FC_ERR_INPUT, "no client of the run has failed; %s", advice);
    return fc_fail(err, FC_ERR_INPUT, "%s, but it was no client that failed the run: %.*s", advice,
                   (int)last->error.size, (const char *)last->error.data);
}

static fc_status choose(chooser *c, fc_error *err) {
    const fc_replay_options *options = c->options;
    const int64_t current = c->entry->checkpoint.round;
    const bool allows_current =
        (!options->round || options->round == fc_exchange_round(c->run, current)) &&
        (c->step == ANY_STEP || c->step == (int64_t)fc_exchange_step(c->run, current));
    const fc_client_failure *fatal = fc_run_fatal_failure(c->entry);
    if (fatal && allows_current && is_allowed(c, fatal)) {
        consider(c, fatal);
        c->step = (int64_t)fc_exchange_step(c->run, current);
        return choose_last_work(c, fatal->round, err);
    }
    const bool all_failed =
        !fatal && allows_current && !options->client && fc_run_failed_for_a_client(c->entry);
    const fc_status status = choose_skipped(c, err);
    if (status != FC_OK) return status;
    if (all_failed &&
        (c->run->step_count > 1 || c->failed_round != fc_exchange_round(c->run, current))) {
        c->choice->cause.size = 0;
        return take_first_of_cohort(c, current, err);
    }
    if (c->failed_round && c->run->step_count > 1) return choose_failed_step(c, err);
    if (c->failed_round) return choose_last_work(c, c->failed_round, err);
    if (!options->client) return fail_without_failure(c, err);
    set_text(&c->choice->id, fc_bytes_of(options->client));
    return choose_last_work(c, options->round, err);
}

fc_status fc_debug_choose(fc_rig *rig, const fc_run_entry *entry, const fc_replay_options *options,
                          fc_debug_choice *choice, fc_error *err) {
    chooser c = {rig,
                 entry,
                 &entry->run.record,
                 options,
                 choice,
                 ANY_STEP,
                 .cohorts = {.queue = rig->source, .run = &entry->run}};
    for (size_t i = 0; i < FC_MAX_STEPS; i++)
        c.positions[i] = NOT_SOUGHT;
    if (options->step) {
        size_t step;
        const fc_status status =
            fc_job_find_step(rig->recorded_job, fc_bytes_of(options->step), &step, err);
        if (status != FC_OK) return status;
        c.step = (int64_t)step;
    }
    const fc_status status = choose(&c, err);
    fc_cohorts_close(&c.cohorts);
    fc_buffer_free(&c.members);
    return status;
}
