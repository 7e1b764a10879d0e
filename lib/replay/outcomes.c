#include "replay/outcomes.h"

#include "base/digest.h"
#include "values/column_codec.h"

bool fc_results_walk_next(fc_results_walk *walk, fc_outcome_view *outcome) {
    const fc_results *results = walk->results;
    const fc_failures *failures = &results->failures;
    if (walk->position == failures->count + results->values->rows) return false;
    *outcome = (fc_outcome_view){.has_client = walk->position < results->ids->rows,
                                 .values = results->values,
                                 .row = walk->position - walk->failed};
    if (outcome->has_client) outcome->client_id = fc_column_text(results->ids, walk->position);
    if (walk->failed < failures->count &&
        fc_failures_position(failures, walk->failed) == walk->position)
        outcome->error = fc_failures_cause(failures, walk->failed++);
    walk->position++;
    return true;
}

fc_outcomes fc_outcomes_new(fc_rig *rig, fc_side side, const fc_message *partial) {
    return (fc_outcomes){.rig = rig,
                         .partial = partial,
                         .output = {side, FC_TOPIC_OUTPUT, .kind = FC_MESSAGE_OUTPUT},
                         .results = fc_results_new(rig->jobs[side]->output_type)};
}

void fc_outcomes_free(fc_outcomes *outcomes) {
    fc_rig_cursor_free(&outcomes->output);
    fc_buffer_free(&outcomes->bytes);
    fc_results_free(&outcomes->results);
}

static bool load_part(fc_outcomes *o, fc_error *err) {
    const fc_partial *partial = &o->partial->partial;
    if (o->next_part == partial->part_count) return false;
    o->status = fc_rig_load(o->rig, &partial->parts[o->next_part++], &o->bytes, err);
    return o->status == FC_OK;
}

static void expect(fc_outcomes *o, uint64_t absent, bool is_last) {
    fc_type *type = fc_job_results_type(o->rig->jobs[o->output.side], absent, is_last);
    fc_results_free(&o->results);
    o->results = fc_results_new(type);
    o->absent = absent;
    fc_type_free(type);
}

static bool join_output(fc_outcomes *o, fc_error *err) {
    const fc_output *output = &o->output.message.output;
    o->bytes.size = 0;
    do {
        if (!fc_rig_next(o->rig, &o->output)) return false;
        fc_buffer_append(&o->bytes, output->data.data, output->data.size);
    } while (output->chunk + 1 < output->chunks);
    if (output->absent != o->absent || output->is_last) expect(o, output->absent, output->is_last);
    if (fc_digest(fc_buffer_bytes(&o->bytes)) != output->digest)
        o->status = fc_fail(err, FC_ERR_CORRUPT, "the run's output is damaged");
    return o->status == FC_OK;
}

bool fc_outcomes_next(fc_outcomes *outcomes, fc_outcome_view *outcome, fc_error *err) {
    fc_outcomes *o = outcomes;
    if (o->is_put_back) {
        o->is_put_back = false;
        *outcome = o->last;
        return true;
    }
    o->walk.results = &o->results;
    while (o->status == FC_OK && !fc_results_walk_next(&o->walk, outcome)) {
        if (!(o->partial ? load_part(o, err) : join_output(o, err))) return false;
        o->status = fc_results_decode(fc_buffer_bytes(&o->bytes), &o->results, err);
        o->walk = (fc_results_walk){.results = &o->results};
        if (o->partial || !fc_job_lacks_every_step(o->rig->jobs[o->output.side], o->absent))
            continue;
        *outcome = (fc_outcome_view){0};
        break;
    }
    if (o->status == FC_OK) o->last = *outcome;
    return o->status == FC_OK;
}

void fc_outcomes_put_back(fc_outcomes *outcomes) {
    outcomes->is_put_back = true;
}

bool fc_find_reply(fc_rig *rig, fc_side side, const fc_message *request, fc_message *reply) {
    fc_message identity =
        fc_message_of(FC_MESSAGE_SLICES, request->run, request->round, request->shard);
    identity.slices.batch = request->request.batch;
    identity.slices.keys_digest = request->request.keys.digest;
    return fc_rig_find(rig, side, FC_TOPIC_SLICES, &identity, reply);
}

static fc_status decode_keys(const fc_request *request, fc_bytes bytes, fc_column *keys,
                             fc_error *err) {
    if (!request->is_for_states) return fc_keys_decode(bytes, keys, err);
    fc_wire ids = fc_wire_over(bytes);
    return fc_column_decode(&ids, keys, err);
}

fc_status fc_answer_load(fc_rig *rig, fc_side side, const fc_message *request,
                         const fc_message *reply, fc_answer *answer, fc_error *err) {
    const fc_step *step = fc_rig_step(rig, side, request->round);
    const bool is_for_states = request->request.is_for_states;
    if (is_for_states ? !fc_step_asks_about_clients(step) : !step->select)
        return fc_fail(err, FC_ERR_CORRUPT, "select: a request that the job does not make");
    answer->keys = fc_key_column_new(is_for_states ? FC_STR : step->select->key_dtype);
    answer->slices =
        fc_results_new(is_for_states ? fc_step_answer_type(step) : step->select->slice_type);

    fc_buffer bytes = {0};
    fc_status status = fc_rig_load(rig, &request->request.keys, &bytes, err);
    if (status == FC_OK)
        status = decode_keys(&request->request, fc_buffer_bytes(&bytes), answer->keys, err);
    if (status == FC_OK) status = fc_rig_load(rig, &reply->slices.slices, &bytes, err);
    if (status == FC_OK) status = fc_results_decode(fc_buffer_bytes(&bytes), &answer->slices, err);
    fc_buffer_free(&bytes);
    if (status == FC_OK &&
        answer->slices.values->rows + answer->slices.failures.count != answer->keys->rows)
        return fc_fail(err, FC_ERR_CORRUPT, "select: the slices do not match the keys");
    return status;
}

void fc_answer_free(fc_answer *answer) {
    fc_column_free(answer->keys);
    fc_results_free(&answer->slices);
}
