#include "commands.h"
#include "stages/stages.h"
#include "status/plan.h"

typedef struct plan_settings {
    bool dot;
} plan_settings;

static const fc_option own_options[] = {
    {"--dot", FC_OPTION_FLAG, offsetof(plan_settings, dot), .help = "print a Graphviz graph"},
    {0},
};

static fc_status print_plan(const void *untyped, fc_words operands, fc_error *err) {
    const plan_settings *settings = untyped;
    fc_job *job;
    const fc_status status = fc_job_load(operands.items[0], &job, err);
    if (status != FC_OK) return status;
    fc_buffer plan = {0};
    (settings->dot ? fc_plan_write_dot : fc_plan_write_text)(job, fc_stages, &plan);
    fputs(fc_buffer_text(&plan), stdout);
    fc_buffer_free(&plan);
    fc_job_free(job);
    return FC_OK;
}

const fc_command fc_command_plan = {
    .name = "plan",
    .summary = "Print the stages and topics that a job is lowered into",
    .usage = "JOB [--dot]",
    .example = "fedcast plan my_job\n"
               "fedcast plan my_job --dot | dot -Tsvg > plan.svg",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Options", own_options, 0}, {0}},
    .settings_size = sizeof(plan_settings),
    .run = print_plan,
};
