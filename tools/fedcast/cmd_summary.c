#include "commands.h"

#include "job/privacy.h"

static void print_line(const char *line, void *stream) {
    fc_cli_print_line(stream, "%s", line);
}

static fc_status run(const void *settings, fc_words operands, fc_error *err) {
    (void)settings;
    fc_job *job = NULL;
    const fc_status status = fc_job_load(operands.items[0], &job, err);
    if (status != FC_OK) return status;
    fc_job_summary(job, print_line, stdout);
    fc_buffer uncovered = {0};
    if (fc_job_private_steps(job)) fc_job_describe_uncovered(job, &uncovered);
    if (uncovered.size) print_line(fc_buffer_text(&uncovered), stdout);
    fc_buffer_free(&uncovered);
    fc_job_free(job);
    return FC_OK;
}

const fc_command fc_command_summary = {
    .name = "summary",
    .summary = "Check a job, and print the type of each computation",
    .usage = "JOB",
    .description = "JOB is a job.json, or its folder.",
    .example = "fedcast summary my_job",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
