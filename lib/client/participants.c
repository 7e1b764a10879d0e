#include "client/participants.h"

#include "base/text.h"
#include "client/inputs.h"
#include "client/part_list.h"
#include "client/shape.h"
#include "client/topic_clients.h"
#include "formats/value_file.h"
#include "messages/exchange.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

static const char *flag_of(const fc_step_clients *given) {
    return given->data_name ? "--data-of" : "--clients-of";
}

/* Whether the entry names the step, or its owner. Its name has been checked. */
static bool is_for(const fc_step_clients *given, const fc_step *step) {
    return step->name && fc_bytes_equal(given->step, fc_bytes_of(step->owner->name));
}

static bool has_own_clients(const fc_submission *submission, const fc_step *step) {
    for (size_t i = 0; i < submission->step_client_count; i++) {
        if (is_for(&submission->step_clients[i], step)) return true;
    }
    return false;
}

static const fc_step *first_sharing_step(const fc_submission *submission) {
    if (!fc_job_has_client_work(submission->job)) return NULL;
    for (size_t i = 0; i < submission->job->step_count; i++) {
        if (!has_own_clients(submission, &submission->job->steps[i]))
            return &submission->job->steps[i];
    }
    return NULL;
}

static fc_status check_step_clients(const fc_submission *submission, size_t index, fc_error *err) {
    const fc_step_clients *given = &submission->step_clients[index];
    size_t step;
    fc_status status = fc_job_find_step(submission->job, given->step, &step, err);
    if (status == FC_OK && fc_step_is_before(&submission->job->steps[step]))
        status =
            fc_fail(err, FC_ERR_INPUT, "the step %s has the clients of %s, which it comes before",
                    submission->job->steps[step].name, submission->job->steps[step].owner->name);
    for (size_t i = 0; status == FC_OK && i < index; i++) {
        const fc_step_clients *other = &submission->step_clients[i];
        if (fc_bytes_equal(other->step, given->step) && !(other->path && given->path))
            status = fc_fail(err, FC_ERR_INPUT, "the step %s has been given its clients already",
                             fc_quote(given->step).text);
    }
    if (status == FC_OK && given->data_name) status = fc_data_set_check_name(given->data_name, err);
    return fc_wrap(err, status, "%s", flag_of(given));
}

static bool reads_files(const fc_submission *submission) {
    for (size_t i = 0; i < submission->step_client_count; i++) {
        if (submission->step_clients[i].path) return true;
    }
    return fc_inputs_name_clients(submission);
}

static bool is_topic(const fc_client_source *source) {
    return source->path && fc_topic_clients_are_named(source);
}

static bool is_read_here(const fc_client_source *source) {
    return source->path && !fc_part_list_is_named(source);
}

static bool some_source(const fc_submission *submission, bool (*holds)(const fc_client_source *)) {
    fc_client_source source = submission->clients;
    for (size_t i = 0; !holds(&source) && i < submission->step_client_count; i++)
        source.path = submission->step_clients[i].path;
    return holds(&source);
}

/* The options for reading serve all of a run's sources, so one that suits another is no mistake. */
static fc_client_source without_others_options(const fc_submission *submission,
                                               fc_client_source source) {
    if (!is_topic(&source) && some_source(submission, is_topic)) {
        source.schemas = (fc_texts){0};
        source.keep = NULL;
    }
    if (source.path && !is_read_here(&source) && some_source(submission, is_read_here))
        source.client_column = source.split = NULL;
    return source;
}

static fc_status check_shared_clients(const fc_submission *submission, fc_error *err) {
    const fc_client_source *in = &submission->clients;
    const bool has_clients = fc_inputs_name_clients(submission);
    const bool is_given = has_clients || submission->data_name;
    if (!first_sharing_step(submission) && (is_given || fc_submission_is_sampled(submission)))
        return fc_fail(err, FC_ERR_INPUT, "%s, so --clients, --data and a cohort have no use",
                       fc_job_has_client_work(submission->job) ? "every step has clients of its own"
                                                               : "the job has no work for clients");
    if (first_sharing_step(submission) && !is_given)
        return fc_fail(err, FC_ERR_INPUT, "--clients or --data is required");
    if (has_clients && submission->data_name)
        return fc_fail(err, FC_ERR_INPUT, "--data is in place of --clients: give one of them");
    const bool uses_csv = submission->server_path && fc_value_file_is_csv(submission->server_path);
    if (!reads_files(submission) &&
        (in->format || in->client_column || in->is_client_per_file || in->skips_missing_ids ||
         in->split || in->table || (in->csv.count && !uses_csv)))
        return fc_fail(err, FC_ERR_INPUT,
                       "a data set has been read already: --client-column and the other options "
                       "for reading clients are for `data add`");
    return submission->data_name ? fc_data_set_check_name(submission->data_name, err) : FC_OK;
}

fc_status fc_participants_check(const fc_submission *submission, fc_error *err) {
    const fc_submission *s = submission;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < s->step_client_count; i++)
        status = check_step_clients(s, i, err);
    if (status == FC_OK) status = check_shared_clients(s, err);
    if (status != FC_OK) return status;
    if (s->has_sample_rate && !(s->sample_rate > 0 && s->sample_rate <= 1))
        return fc_fail(err, FC_ERR_INPUT, "--sample-rate must be above 0, and at most 1");
    if ((s->cohort > 0) + s->has_sample_rate + (s->cohorts_path != NULL) > 1)
        return fc_fail(err, FC_ERR_INPUT, "give only one of --cohort, --cohorts and --sample-rate");
    const fc_client_source shared = without_others_options(s, s->clients);
    return fc_topic_clients_check(&shared, s->out_topic, err);
}

static bool have_same_clients(const fc_submission *submission, const fc_step *a, const fc_step *b) {
    return a->owner == b->owner ||
           (!has_own_clients(submission, a) && !has_own_clients(submission, b));
}

/* A file is read once, as the type of a step from whose fields the others can pick theirs. */
static fc_status choose_type(const fc_submission *submission, const fc_step *first,
                             bool is_data_set, const fc_type **type, fc_error *err) {
    assert(submission->job->steps);
    const fc_step *end = submission->job->steps + submission->job->step_count;
    *type = (first ? first : submission->job->steps)->data_type;
    if (!first || is_data_set) return FC_OK;
    fc_status status = FC_OK;
    for (const fc_step *widest = first; widest < end; widest++) {
        if (!have_same_clients(submission, first, widest)) continue;
        *type = widest->data_type;
        const fc_population as_read = {.type = fc_bytes_of(fc_type_compact(*type))};
        status = FC_OK;
        for (const fc_step *step = first; status == FC_OK && step < end; step++) {
            fc_bytes unused;
            if (!have_same_clients(submission, first, step)) continue;
            status = fc_wrap(err, fc_population_fit(&as_read, step->data_type, &unused, err),
                             "step %s, if they are read for step %s", step->name, widest->name);
        }
        if (status == FC_OK) return FC_OK;
    }
    return fc_wrap(err, status,
                   "steps that share --clients take different data; give one its own with "
                   "--clients-of STEP=FILE, or store all the fields with `data add --type`");
}

const fc_type *fc_participants_shared_type(const fc_submission *submission) {
    const fc_step *first = first_sharing_step(submission);
    if (!first) return NULL;
    const fc_type *type;
    fc_error told_later;
    choose_type(submission, first, submission->data_name != NULL, &type, &told_later);
    return type;
}

typedef struct id_relay {
    const fc_submission *submission;
    fc_cohort_file *cohorts;
} id_relay;

static fc_status note_and_check(void *context, fc_bytes id, fc_error *err) {
    const id_relay *to = context;
    const fc_status status = fc_cohort_file_note_client(to->cohorts, id, err);
    if (status != FC_OK || !to->submission->check_id) return status;
    return to->submission->check_id(to->submission->check_id_context, id, err);
}

static fc_status store_shared(const fc_client_store *store, const fc_submission *submission,
                              fc_participants *out, fc_error *err) {
    fc_submission source = *submission;
    source.clients = without_others_options(submission, source.clients);
    id_relay relay = {submission, &out->cohorts};
    if (submission->cohorts_path && !store->earlier) {
        source.check_id = note_and_check;
        source.check_id_context = &relay;
    }
    const fc_type *type;
    fc_status status = choose_type(submission, first_sharing_step(submission),
                                   submission->data_name != NULL, &type, err);
    if (status == FC_OK) status = fc_population_store(store, &source, type, &out->shared, err);
    if (status != FC_OK || !submission->cohorts_path) return status;
    return fc_cohort_file_store(&out->cohorts, submission->cohorts_path, store,
                                submission->clients.pulse, err);
}

static fc_status store_own(const fc_client_store *store, const fc_submission *submission,
                           const fc_step *step, fc_population *out, fc_error *err) {
    fc_submission source = {.job = submission->job,
                            .run_id = submission->run_id,
                            .server_path = submission->server_path,
                            .clients = submission->clients,
                            .out_topic = submission->out_topic,
                            .check_id = step->uses_client_state ? submission->check_id : NULL,
                            .check_id_context = submission->check_id_context,
                            .clients_read = submission->clients_read};
    fc_buffer paths = {0};
    for (size_t i = 0; i < submission->step_client_count; i++) {
        const fc_step_clients *given = &submission->step_clients[i];
        if (!is_for(given, step)) continue;
        if (given->path) *FC_PUSH(const char *, &paths) = given->path;
        if (given->reading) source.clients = *given->reading;
        source.data_name = given->data_name;
        source.read_clients = given->read_clients;
        source.read_context = given->read_context;
    }
    source.clients.pulse = submission->clients.pulse;
    source.clients.path = paths.size ? FC_ITEMS(const char *, &paths)[0] : NULL;
    source.clients.more_paths = paths.size ? (fc_texts){FC_ITEMS(const char *, &paths) + 1,
                                                        FC_ITEM_COUNT(const char *, &paths) - 1}
                                           : (fc_texts){0};
    source.clients = without_others_options(submission, source.clients);
    fc_client_store own_store = *store;
    fc_run_record earlier;
    if (store->earlier && store->earlier->step_count == submission->job->step_count) {
        const size_t index = (size_t)(step - submission->job->steps);
        earlier = fc_run_in_exchange(store->earlier, fc_exchange_of(store->earlier, 1, index), 0);
        own_store.earlier = &earlier;
    }
    fc_status status = source.clients.path
                           ? fc_topic_clients_check(&source.clients, source.out_topic, err)
                           : FC_OK;
    const fc_type *type;
    if (status == FC_OK)
        status = choose_type(submission, step, source.data_name != NULL, &type, err);
    if (status == FC_OK) status = fc_population_store(&own_store, &source, type, out, err);
    fc_buffer_free(&paths);
    return status;
}

static fc_status describe_cohort(const fc_submission *submission, const fc_participants *stored,
                                 fc_run_record *run, fc_error *err) {
    const int64_t last_round = run->rounds_before + run->rounds;
    run->cohort = submission->cohort ? submission->cohort : run->population;
    if (run->cohort > run->population)
        return fc_fail(err, FC_ERR_INPUT,
                       "--cohort is %" PRId64 ", but there are only %" PRId64 " clients",
                       run->cohort, run->population);
    if (submission->has_sample_rate) {
        memcpy(&run->sample_rate, &submission->sample_rate, sizeof run->sample_rate);
        run->cohort = (int64_t)ceil(submission->sample_rate * (double)run->population);
    }
    if (!submission->cohorts_path) return FC_OK;
    run->cohorts = stored->cohorts.index;
    run->cohort_lines = stored->cohorts.lines;
    run->cohort = stored->cohorts.largest;
    if (run->cohort_lines >= last_round) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s has %" PRId64 " lines, one for each round from round 1, but the run goes up "
                   "to round %" PRId64,
                   fc_input_name(submission->cohorts_path), run->cohort_lines, last_round);
}

static fc_status describe_step(const fc_submission *submission, const fc_step *step,
                               const fc_population *clients, int64_t cohort, fc_step_record *record,
                               fc_error *err) {
    record->name = fc_bytes_of(step->name ? step->name : "");
    record->every = step->every;
    record->shard_size =
        submission->shard_size
            ? submission->shard_size
            : fc_shard_size(step, cohort, clients->bytes / FC_MAX(clients->count, 1));
    return fc_population_fit(clients, step->data_type, &record->data_type, err);
}

static fc_status take_step(const fc_client_store *store, const fc_submission *submission,
                           size_t index, fc_participants *all, const fc_run_record *run,
                           fc_step_record *record, fc_error *err) {
    const fc_step *step = &submission->job->steps[index];
    if (!has_own_clients(submission, step))
        return describe_step(submission, step, &all->shared, run->cohort, record, err);
    fc_population *own = &all->own[step->owner - submission->job->steps];
    const fc_status status =
        fc_step_follows(step) ? FC_OK : store_own(store, submission, step, own, err);
    if (status != FC_OK) return status;
    record->index = own->index;
    record->population = own->count;
    record->data_name = own->data_name;
    record->data_nonce = own->data_nonce;
    return describe_step(submission, step, own, own->count, record, err);
}

fc_status fc_participants_store(const fc_client_store *store, const fc_submission *submission,
                                fc_participants *participants, fc_run_record *run,
                                fc_step_record *steps, fc_input_digests *digests, fc_error *err) {
    const fc_job *job = submission->job;
    participants->step_count = job->step_count;
    participants->own = fc_alloc(job->step_count, sizeof *participants->own);
    fc_status status = store_shared(store, submission, participants, err);
    if (status != FC_OK) return status;
    const fc_population *shared = &participants->shared;
    run->index = shared->index;
    run->population = shared->count;
    run->data_name = shared->data_name;
    run->data_nonce = shared->data_nonce;
    digests->clients = shared->digest;
    digests->topics = shared->topics;
    digests->cohorts = submission->cohorts_path ? participants->cohorts.digest | 1 : 0;
    status = describe_cohort(submission, participants, run, err);

    for (size_t i = 0; status == FC_OK && i < job->step_count; i++) {
        status = take_step(store, submission, i, participants, run, &steps[i], err);
        if (job->steps[i].name) status = fc_wrap(err, status, "step %s", job->steps[i].name);
        if (!has_own_clients(submission, &job->steps[i]) || fc_step_is_before(&job->steps[i]))
            continue;
        const fc_population *own = &participants->own[i];
        digests->step_clients = fc_random_derive(digests->step_clients + i, own->digest);
        digests->step_sources =
            fc_random_derive(digests->step_sources + i, own->topics ? own->topics : own->digest);
    }
    run->shard_size = steps[0].shard_size;
    if (!job->steps[0].name) run->data_type = steps[0].data_type;
    return status;
}

fc_status fc_participants_confirm(fc_participants *participants, fc_queue *queue, fc_error *err) {
    fc_status status = fc_data_set_confirm(queue, &participants->shared.data, err);
    for (size_t i = 0; status == FC_OK && i < participants->step_count; i++)
        status = fc_data_set_confirm(queue, &participants->own[i].data, err);
    return status;
}

void fc_participants_give_holds(fc_participants *participants, fc_buffer *holds) {
    for (size_t i = 0; i <= participants->step_count; i++) {
        fc_hold **hold = &(i ? &participants->own[i - 1] : &participants->shared)->data.hold;
        if (*hold) *FC_PUSH(fc_hold *, holds) = *hold;
        *hold = NULL;
    }
}

void fc_participants_free(fc_participants *participants) {
    fc_population_free(&participants->shared);
    for (size_t i = 0; i < participants->step_count; i++)
        fc_population_free(&participants->own[i]);
    free(participants->own);
    fc_cohort_file_free(&participants->cohorts);
}
