#include "client/result_output.h"

#include "aggregate/aggregator.h"
#include "base/text.h"
#include "job/privacy.h"

#include <inttypes.h>

fc_status fc_csv_text_parse(const char *word, fc_csv_text *out, fc_error *err) {
    *out = FC_CSV_TEXT_DEFAULT;
    if (!word) return FC_OK;
    if (strcmp(word, "exact") == 0) *out = FC_CSV_TEXT_EXACT;
    if (strcmp(word, "guarded") == 0) *out = FC_CSV_TEXT_GUARDED;
    if (*out != FC_CSV_TEXT_DEFAULT) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "--csv-text %s: expected exact|guarded",
                   fc_quote(fc_bytes_of(word)).text);
}

static uint64_t steps_that_may_lack_output(const fc_job *job, bool cohort_varies) {
    uint64_t steps = 0;
    for (size_t i = 0; fc_job_has_rounds(job) && i < job->step_count; i++) {
        const fc_step *step = &job->steps[i];
        if (step->every > 1 || (cohort_varies && !fc_fold_has_zero(step->fold)))
            steps |= UINT64_C(1) << step->output_index;
    }
    return steps;
}

fc_status fc_result_output_open(const fc_result_output *output, const fc_job *job,
                                bool cohort_varies, fc_result_file **out, fc_error *err) {
    *out = NULL;
    fc_result_target target = {.path = output->path,
                               .format = output->format,
                               .by_round = fc_job_has_rounds(job),
                               .type = job->output_type,
                               .has_steps = job->form == FC_FORM_STEPS,
                               .has_epsilon = fc_job_private_steps(job) != 0,
                               .may_lack = steps_that_may_lack_output(job, cohort_varies)};
    const fc_status status = fc_csv_text_parse(output->csv_text, &target.csv_text, err);
    return status == FC_OK ? fc_result_file_open(&target, out, err) : status;
}

fc_status fc_result_output_add(fc_result_file *file, const fc_job *job, int64_t round,
                               const fc_results *results, fc_error *err) {
    if (fc_job_has_rounds(job)) {
        if (results->ids->rows > 0) return FC_OK;
        return fc_result_file_add_round(file, round, results->values, results->epsilon, err);
    }
    if (results->ids->rows < results->values->rows) return FC_OK;
    return fc_result_file_add_clients(file, results->ids, results->values, &results->failures, err);
}

fc_status fc_result_output_commit(const fc_result_output *output, fc_result_file *file,
                                  fc_remarks remarks, fc_error *err) {
    const fc_status status = fc_result_file_commit(file, err);
    const int64_t cells = fc_result_file_guarded_cells(file);
    if (status == FC_OK && cells > 0 && !output->csv_text)
        fc_remark(remarks,
                  "put an apostrophe before %" PRId64 " CSV cell%s that a spreadsheet would run as "
                  "a formula; --csv-text exact keeps text as it is",
                  cells, cells == 1 ? "" : "s");
    return status;
}
