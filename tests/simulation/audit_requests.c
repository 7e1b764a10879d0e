/* Holds map workers to what they may ask of the select stage. */
#include "simulation/simulation.h"

#include "values/key.h"

#include <inttypes.h>

typedef struct sent_request {
    uint64_t record_key, keys; /* Digests. */
} sent_request;

/* Of records with one key, Kafka and a replay keep one. Its reply must then serve for all. */
static void check_identity(fc_simulation *sim, fc_sim_run *run, const fc_message *request) {
    fc_buffer key = {0};
    fc_message_key(request, &key);
    const sent_request sent = {fc_digest(fc_buffer_bytes(&key)), request->request.keys.digest};
    for (size_t i = 0; i < FC_ITEM_COUNT(sent_request, &run->requests); i++) {
        const sent_request *earlier = &FC_ITEMS(sent_request, &run->requests)[i];
        if (earlier->record_key == sent.record_key && earlier->keys != sent.keys)
            fc_sim_fail(sim, "%s: requests for different keys are both %s", run->id,
                        fc_buffer_text(&key));
    }
    *FC_PUSH(sent_request, &run->requests) = sent;
    fc_buffer_free(&key);
}

/* Calm weather has one map worker. It may ask again only for what an exchange can change. */
static void check_keys_are_new(fc_simulation *sim, fc_sim_run *run, const fc_message *request) {
    const fc_job *job = run->workload->submission.job;
    const size_t index = (size_t)(request->round - 1) % job->step_count;
    const fc_step *step = &job->steps[index];
    const bool changes = step->parts[FC_PART_SELECT_FN] || step->select->table;
    fc_column *keys = fc_key_column_new(step->select->key_dtype);
    fc_error err;
    if (fc_keys_decode(request->request.keys.bytes, keys, &err) != FC_OK) abort();
    for (size_t i = 0; i < keys->rows; i++) {
        const uint64_t name = fc_key_hash(changes ? (uint64_t)request->round << 32 : index << 48,
                                          fc_key_bytes(keys, i));
        for (size_t j = 0; j < FC_ITEM_COUNT(uint64_t, &run->asked_keys); j++) {
            if (FC_ITEMS(uint64_t, &run->asked_keys)[j] == name)
                fc_sim_fail(sim, "%s: key %s is asked for again in exchange %" PRId64, run->id,
                            fc_key_quote(keys, i).text, request->round);
        }
        *FC_PUSH(uint64_t, &run->asked_keys) = name;
    }
    fc_column_free(keys);
}

void fc_sim_audit_request(fc_simulation *sim, fc_sim_run *run, const fc_message *request) {
    check_identity(sim, run, request);
    if (sim->weather == FC_WEATHER_CALM && !request->request.is_for_states)
        check_keys_are_new(sim, run, request);
}
