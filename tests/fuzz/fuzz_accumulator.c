/* An encoded accumulator, for the job in tests/fuzz/jobs that the first byte picks. */
#include "fuzz.h"

#include "aggregate/aggregator.h"

static const char *const job_names[] = {"sum",    "mean", "sum_by_key",  "custom",
                                        "secure", "max",  "sum_by_keys", "private"};

/* Loading a job costs as much as a hundred inputs, so each is kept for the life of the process. */
static fc_program *program_for(uint8_t choice) {
    static const fc_engine_policy policy = {0};
    static fc_program programs[FC_COUNT_OF(job_names)];
    const size_t index = choice % FC_COUNT_OF(job_names);
    if (programs[index].job) return &programs[index];
    fc_error err;
    fc_job *job;
    char *path = fc_format("%s/%s.json", FC_FUZZ_JOBS, job_names[index]);
    if (fc_job_load(path, &job, &err) != FC_OK) abort();
    free(path);
    programs[index] = (fc_program){.job = job, .policy = &policy, .randomness.has_key = true};
    return &programs[index];
}

/* Well-formed numbers may still overflow, or have no weight. */
static bool went_well(fc_status status, const fc_error *err) {
    return status != FC_ERR_COMPUTE && fc_fuzz_accepted(status, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    fc_error err = {0};
    fc_pieces saved = {0};
    const fc_column *report;
    fc_aggregator *aggregator = fc_aggregator_new(program_for(data[0]));
    *fc_aggregator_terms(aggregator) =
        (fc_privacy_terms){.clip = 2, .expected_clients = 9, .selection_delta = 1e-7};
    if (went_well(fc_aggregator_merge(aggregator, (fc_bytes){data + 1, size - 1}, &err), &err)) {
        fc_aggregator_encode(aggregator, &saved);
        const fc_status status = fc_aggregator_merge(aggregator, fc_pieces_join(&saved), &err);
        assert(status == FC_OK || status == FC_ERR_COMPUTE);
        if (status == FC_OK && went_well(fc_aggregator_report(aggregator, &report, &err), &err))
            fc_fuzz_check_column(report);
    }
    fc_aggregator_free(aggregator);
    fc_pieces_free(&saved);
    return 0;
}
