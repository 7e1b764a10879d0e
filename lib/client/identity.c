#include "client/identity.h"

#include "base/digest.h"
#include "base/memory.h"
#include "base/random.h"

/* Released runs are known by this value, so what came later is compared field by field. */
uint64_t fc_run_fingerprint(const fc_run_record *run, const fc_input_digests *inputs) {
    const uint64_t facts[] = {inputs->job,
                              inputs->server,
                              inputs->topics ? inputs->topics : inputs->clients,
                              run->db_digest,
                              (uint64_t)run->rounds,
                              (uint64_t)run->cohort,
                              (uint64_t)inputs->shard_size,
                              run->seed,
                              run->skips_failures};
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < FC_COUNT_OF(facts); i++)
        fingerprint = fc_random_derive(fingerprint, facts[i]);
    const uint64_t options[] = {inputs->cohorts, inputs->step_sources, inputs->client_states};
    for (size_t i = 0; i < FC_COUNT_OF(options); i++) {
        if (options[i]) fingerprint = fc_random_derive(fingerprint + i, options[i]);
    }
    return fingerprint;
}

uint64_t fc_run_key_id(const fc_secret *key) {
    const fc_secret name = fc_secret_derive(key, "id", NULL, 0);
    uint64_t id;
    memcpy(&id, name.bytes, sizeof id);
    return id | 1;
}

/* More rounds or other shards leave the key alone. What may leave a client out does not. */
fc_secret fc_run_derive_key(const fc_secret *key, const fc_run_record *run,
                            const fc_input_digests *inputs) {
    const uint64_t facts[] = {inputs->job,
                              inputs->server,
                              inputs->clients,
                              run->db_digest,
                              (uint64_t)run->cohort,
                              run->seed,
                              run->has_seed,
                              run->skips_failures,
                              run->skips_failures ? (uint64_t)run->client_timeout_ms : 0,
                              run->skips_failures ? (uint64_t)run->client_memory_bytes : 0,
                              run->skips_failures ? (uint64_t)run->client_disk_bytes : 0,
                              inputs->cohorts,
                              inputs->step_clients,
                              run->sample_rate,
                              (uint64_t)run->rounds_before};
    /* A run that has none of the last four draws what it did before there were such options. */
    const bool has_last_four =
        inputs->cohorts || inputs->step_clients || run->sample_rate || run->rounds_before;
    fc_secret derived =
        fc_secret_derive(key, "run", facts, FC_COUNT_OF(facts) - (has_last_four ? 0 : 4));
    /* A run that goes on from an unchanged state must not draw the earlier run's samples. */
    const uint64_t spent = fc_digest(run->ledger);
    if (run->ledger.size > 0) derived = fc_secret_derive(&derived, "spent", &spent, 1);
    if (!inputs->client_states) return derived;
    return fc_secret_derive(&derived, "states", &inputs->client_states, 1);
}

static bool steps_differ(const fc_run_record *run, const fc_run_record *again) {
    for (size_t i = 0; i < FC_MIN(run->step_count, again->step_count); i++) {
        if (run->steps[i].population != again->steps[i].population) return true;
    }
    return false;
}

/* The fingerprint cannot tell which of them it is. */
static fc_error name_inputs(const fc_input_digests *inputs) {
    fc_error names;
    fc_error_set(&names, "input%s%s%s or --shard-size",
                 inputs->step_sources ? ", --clients-of" : "", inputs->cohorts ? ", --cohorts" : "",
                 inputs->client_states ? ", --client-state" : "");
    return names;
}

static const char *find_difference(const fc_run_record *run, const fc_run_record *again,
                                   const fc_input_digests *inputs, const char *input_names) {
    const bool is_recent = fc_run_has_key(run); /* Version 1 lacks some of these. */
    fc_run_record as_long = *again;
    as_long.rounds = run->rounds;
    const struct {
        bool differs;
        const char *what;
    } checks[] = {
        {run->job.digest != inputs->job, "job"},
        {run->db_digest != again->db_digest, "--db"},
        {steps_differ(run, again), "--clients-of or --data-of"},
        {run->population != again->population, "number of clients"},
        {run->rounds_before != again->rounds_before, "--first-round"},
        {run->changes.size && !inputs->client_states, "--client-state"},
        {!fc_bytes_equal(run->ledger, again->ledger), "privacy spent before it"},
        {run->save_every != again->save_every, "--save-every"},
        {run->sample_rate != again->sample_rate, "--sample-rate"},
        {run->cohort_lines != again->cohort_lines, "--cohorts"},
        {run->cohort != again->cohort, run->cohort_lines ? "--cohorts" : "--cohort"},
        {run->seed != again->seed || (is_recent && run->has_seed != again->has_seed), "--seed"},
        {run->key_id != again->key_id, "--key-file"},
        {run->skips_failures != again->skips_failures, "--on-client-error"},
        {run->client_timeout_ms != again->client_timeout_ms, "--client-timeout"},
        {is_recent && run->server_timeout_ms != again->server_timeout_ms, "--server-timeout"},
        {is_recent && run->client_memory_bytes != again->client_memory_bytes, "--client-memory-mb"},
        {is_recent && run->client_disk_bytes != again->client_disk_bytes, "--client-disk-mb"},
        {run->keeps_rounds != again->keeps_rounds, "--keep (which --record implies)"},
        {!fc_bytes_equal(run->out_topic, again->out_topic), "--out"},
        {run->fingerprint != fc_run_fingerprint(&as_long, inputs), input_names},
    };
    for (size_t i = 0; i < FC_COUNT_OF(checks); i++) {
        if (checks[i].differs) return checks[i].what;
    }
    return NULL;
}

fc_status fc_run_check_same(const fc_message *earlier, const fc_run_record *again,
                            const fc_input_digests *inputs, fc_error *err) {
    const fc_error input_names = name_inputs(inputs);
    const char *difference = find_difference(&earlier->record, again, inputs, input_names.message);
    if (difference)
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s exists, with another %s: repeat its command as it was, or "
                       "choose another id",
                       earlier->run, difference);
    if (earlier->record.is_private != again->is_private)
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s exists, and was begun with `%s`: use that again", earlier->run,
                       earlier->record.is_private ? "run" : "submit");
    return FC_OK;
}
