#include "commands.h"

#include "engine/sql/sql.h"

/* In the order that help lists them. */
// clang-format off
static const fc_command *const commands[] = {
    &fc_command_init,
    &fc_command_run,
    &fc_command_summary,
    &fc_command_plan,
    &fc_command_epsilon,
    &fc_command_submit,
    &fc_command_data,
    &fc_command_upload,
    &fc_command_worker,
    &fc_command_results,
    &fc_command_cohorts,
    &fc_command_status,
    &fc_command_serve,
    &fc_command_topic,
    &fc_command_doctor,
    &fc_command_cancel,
    &fc_command_retry,
    &fc_command_gc,
    &fc_command_debug,
    &fc_command_record,
    &fc_command_replay,
    &fc_command_load,
    &fc_command_db,
    &fc_command_type,
    &fc_command_manual,
    &fc_command_completion,
    NULL,
};
// clang-format on

const fc_command fc_command_fedcast = {
    .name = "fedcast",
    .summary = "Run federated computations as a batch pipeline, on Kafka or an embedded queue",
    .usage = "COMMAND [ARGUMENTS]",
    .description =
        "'fedcast help COMMAND' describes a command; 'fedcast --version' prints the version.\n"
        "Exit status: 0 success; 1 the run failed; 2 the command line, job or input is wrong.",
    .example = "fedcast run my_job --server prices.json --clients baskets.jsonl",
    .subcommands = commands,
};

int main(int argc, char **argv) {
    fc_sql_configure_process();
    return fc_cli_main(&fc_command_fedcast, argc, argv);
}
