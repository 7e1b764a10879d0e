#include "job/program.h"

#include "base/random.h"

#include <assert.h>

void fc_program_close(fc_program *program) {
    for (size_t step = 0; step < FC_MAX_STEPS; step++) {
        for (fc_part part = 0; part < FC_PART_COUNT; part++) {
            fc_computation_close(program->opened[step][part]);
            program->opened[step][part] = NULL;
        }
    }
}

/* The first step has the seeds of a job without the others. */
void fc_program_set_round(fc_program *program, int64_t round, size_t step) {
    program->round = round;
    program->step = step;
    program->seed = fc_random_derive(program->randomness.seed, (uint64_t)round);
    if (step > 0) program->seed = fc_random_derive(program->seed, ~(uint64_t)step);
    fc_program_set_shard(program, -1);
}

void fc_program_set_shard(fc_program *program, int64_t shard) {
    program->shard = shard;
    memset(program->calls, 0, sizeof program->calls);
}

fc_status fc_program_check_versions(const fc_program *program, const fc_versions *here,
                                    fc_error *err) {
    fc_error difference;
    if (program->policy->used_versions)
        fc_versions_add_all(program->policy->used_versions, here);
    else if (fc_versions_differ(program->versions, here, &difference))
        return fc_fail(err, FC_ERR_UNEQUIPPED, "the run needs %s", difference.message);
    return FC_OK;
}

static const fc_secret *secret_for(fc_program *program, fc_part part) {
    const fc_randomness *randomness = &program->randomness;
    const bool is_clients = part == FC_PART_CLIENT || part == FC_PART_CLIENT_KEYS;
    if (!randomness->has_key || !fc_computation_draws(fc_program_step(program)->parts[part]) ||
        (is_clients && randomness->clients_follow_seed))
        return NULL;
    const bool is_fold =
        part == FC_PART_ZERO || part == FC_PART_ACCUMULATE || part == FC_PART_MERGE;
    const uint64_t facts[] = {(uint64_t)program->round, (uint64_t)program->shard,
                              program->calls[part]};
    program->secrets[part] =
        fc_secret_derive(&randomness->key, fc_program_step(program)->part_names[part], facts,
                         is_fold ? FC_COUNT_OF(facts) : 1);
    return &program->secrets[part];
}

static size_t server_value_limit(const fc_program *program, fc_part part) {
    if (!fc_part_gives_server_value(part)) return 0;
    return fc_column_server_limit(fc_type_result(fc_program_step(program)->parts[part]->type));
}

fc_calls fc_program_calls(fc_program *program, fc_part part) {
    const fc_call_limits *limits = &program->limits;
    const bool is_for_a_client = part == FC_PART_CLIENT || part == FC_PART_CLIENT_KEYS ||
                                 part == FC_PART_SELECT_FN || part == FC_PART_ACCUMULATE;
    return (fc_calls){.round = program->round,
                      .seeds = &program->seed,
                      .secret = secret_for(program, part),
                      .timeout_ms =
                          is_for_a_client ? limits->client_timeout_ms : limits->server_timeout_ms,
                      .is_servers = !is_for_a_client,
                      .memory_bytes = is_for_a_client ? (size_t)limits->client_memory_bytes : 0,
                      .disk_bytes = is_for_a_client ? (size_t)limits->client_disk_bytes : 0,
                      .blames_shortage = program->blames_shortage,
                      .server_value_limit = server_value_limit(program, part),
                      .pulse = program->pulse,
                      .part = fc_program_step(program)->part_names[part],
                      .log = program->policy->log,
                      .timesheet = program->policy->timesheet};
}

static fc_status open_spec(const fc_program *program, const fc_computation_spec *spec,
                           fc_computation **out, fc_error *err) {
    fc_computation *computation;
    fc_status status =
        fc_computation_open(spec, program->policy, program->pulse, &computation, err);
    if (status != FC_OK) return status;
    status = fc_program_check_versions(program, &computation->versions, err);
    if (status == FC_OK)
        *out = computation;
    else
        fc_computation_close(computation);
    return status;
}

fc_status fc_program_open(fc_program *program, size_t step, fc_part part, fc_computation **out,
                          fc_error *err) {
    const fc_step *owner = &program->job->steps[step];
    assert(owner->parts[part]);
    fc_computation **opened = &program->opened[fc_part_is_shared(part) ? 0 : step][part];
    const fc_status status = *opened ? FC_OK : open_spec(program, owner->parts[part], opened, err);
    *out = *opened;
    return fc_wrap(err, status, "%s", owner->part_names[part]);
}

fc_status fc_program_open_part(fc_program *program, fc_part part, fc_computation **out,
                               fc_error *err) {
    return fc_program_open(program, program->step, part, out, err);
}

fc_status fc_program_call(fc_program *program, fc_part part, const fc_argument *arguments,
                          size_t argument_count, fc_column *result, fc_error *err) {
    fc_computation *computation;
    fc_status status = fc_program_open_part(program, part, &computation, err);
    if (status != FC_OK) return status;

    fc_calls calls = fc_program_calls(program, part);
    program->calls[part]++;
    calls.argument_count = argument_count;
    for (size_t i = 0; i < argument_count; i++)
        calls.arguments[i] = arguments[i];
    status = fc_computation_call(computation, &calls, result, err);
    return fc_wrap(err, status, "%s", fc_program_step(program)->part_names[part]);
}

fc_column *fc_program_new_result(const fc_program *program, fc_part part) {
    return fc_column_new(fc_type_result(fc_program_step(program)->parts[part]->type));
}
