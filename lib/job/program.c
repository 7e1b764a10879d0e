#include "job/program.h"

#include "base/random.h"

#include <assert.h>

void fc_program_close(fc_program *program) {
    for (size_t part = 0; part < FC_PART_COUNT; part++) {
        fc_computation_close(program->opened[part]);
        program->opened[part] = NULL;
    }
}

void fc_program_set_round(fc_program *program, uint64_t run_seed, int64_t round) {
    program->round = round;
    program->seed = fc_random_derive(run_seed, (uint64_t)round);
}

fc_status fc_program_open_part(fc_program *program, fc_part part, fc_computation **out,
                               fc_error *err) {
    const fc_computation_spec *spec = program->job->parts[part];
    assert(spec);
    fc_status status = FC_OK;
    if (!program->opened[part])
        status = fc_computation_open(spec, program->policy, &program->opened[part], err);
    *out = program->opened[part];
    return fc_wrap(err, status, "%s", fc_job_part_name(program->job, part));
}

fc_status fc_program_call(fc_program *program, fc_part part, const fc_argument *arguments,
                          size_t argument_count, fc_column *result, fc_error *err) {
    fc_computation *computation;
    fc_status status = fc_program_open_part(program, part, &computation, err);
    if (status != FC_OK) return status;

    fc_calls calls = {.argument_count = argument_count,
                      .round = program->round,
                      .seeds = &program->seed,
                      .pulse = program->pulse};
    for (size_t i = 0; i < argument_count; i++)
        calls.arguments[i] = arguments[i];
    status = fc_computation_call(computation, &calls, result, err);
    return fc_wrap(err, status, "%s", fc_job_part_name(program->job, part));
}

fc_column *fc_program_new_result(const fc_program *program, fc_part part) {
    return fc_column_new(fc_type_result(program->job->parts[part]->type));
}
