#include "commands.h"

#include <fedcast/job.h>

static void print_line(const char *line, void *stream) {
    fc_cli_print_line(stream, "%s", line);
}

static fc_status run(const void *settings, fc_words operands, fc_error *err) {
    (void)settings;
    fc_job *job = NULL;
    const fc_status status = fc_job_load(operands.items[0], &job, err);
    if (status == FC_OK) fc_job_summary(job, print_line, stdout);
    fc_job_free(job);
    return status;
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
