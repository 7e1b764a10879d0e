#include "client/data_add.h"
#include "client/data_remove.h"
#include "client/data_set.h"
#include "client_type.h"
#include "commands.h"
#include "input_options.h"
#include "queue_options.h"
#include "signals.h"
#include "status/json_report.h"
#include "status/text_report.h"

#include <inttypes.h>

typedef struct data_settings {
    fc_input_settings inputs;
    fc_queue_settings queue;
    const char *type, *job, *step;
    bool sampled, json;
} data_settings;

static const fc_option add_options[] = {
    {"--type", FC_OPTION_TEXT, offsetof(data_settings, type), "TYPE",
     .help = "of one client's data, with every field that any job will read"},
    {"--job", FC_OPTION_TEXT, offsetof(data_settings, job), "JOB",
     .help = "in place of --type: a job that takes that type"},
    {"--step", FC_OPTION_TEXT, offsetof(data_settings, step), "STEP",
     .help = "in a job of steps, the one whose type is meant"},
    {"--sampled", FC_OPTION_FLAG, offsetof(data_settings, sampled),
     .help = "store small pages, which are faster for runs with a small --cohort"},
    {0},
};

static const fc_option report_options[] = {
    {"--json", FC_OPTION_FLAG, offsetof(data_settings, json), .help = "print JSON"},
    {0},
};

static fc_status run_add(const void *untyped, fc_words operands, fc_error *err) {
    const data_settings *settings = untyped;
    fc_type *type = NULL;
    fc_queue *queue = NULL;
    fc_progress progress = fc_progress_new();
    const fc_submission source = fc_input_settings_submission(&settings->inputs, NULL, &progress);

    fc_status status = fc_client_type_of(settings->type, settings->job, settings->step, &type, err);
    if (status != FC_OK) goto done;
    const fc_addition addition = {operands.items[0], type, settings->sampled, &source};
    status = fc_addition_check(&addition, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &queue, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    fc_addition_report report;
    status = fc_data_set_add(queue, &addition, &report, err);
    fc_progress_erase(&progress);
    if (status == FC_OK)
        printf("%s: %" PRId64 " client%s %s\n", addition.name, report.clients,
               report.clients == 1 ? "" : "s", report.was_there ? "stored already" : "stored");
done:
    fc_progress_free(&progress);
    fc_queue_close(queue);
    fc_type_free(type);
    fc_signals_obey();
    return status;
}

static fc_status describe_one(const fc_board *board, const char *name, bool as_json, fc_buffer *out,
                              fc_error *err) {
    const fc_message *set = NULL;
    fc_status status = fc_data_set_find(board, fc_bytes_of(name), &set, err);
    if (status == FC_OK) status = fc_data_set_check_pages(board->queue, set, err);
    if (status != FC_OK) return status;
    const fc_data_catalog_entry *entry = fc_data_catalog_find(&board->catalog, fc_bytes_of(name));
    (as_json ? fc_report_data_set : fc_show_data_set)(board, entry, out);
    return FC_OK;
}

/* `list` has no operand, and `show` one. */
static fc_status run_report(const void *untyped, fc_words operands, fc_error *err) {
    const data_settings *settings = untyped;
    fc_board board = {0};
    fc_buffer out = {0};

    fc_status status = fc_queue_settings_open(&settings->queue, FC_QUEUE_READ, &board.queue, err);
    if (status == FC_OK) status = fc_board_refresh(&board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) goto done;
    if (operands.count > 0)
        status = describe_one(&board, operands.items[0], settings->json, &out, err);
    else
        (settings->json ? fc_report_data_sets : fc_show_data_sets)(&board, &out);
    if (status == FC_OK) printf("%s%s", fc_buffer_text(&out), settings->json ? "\n" : "");
done:
    fc_buffer_free(&out);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

static fc_status run_remove(const void *untyped, fc_words operands, fc_error *err) {
    const data_settings *settings = untyped;
    const char *name = operands.items[0];
    fc_queue *queue = NULL;
    uint64_t bytes = 0;
    fc_status status = fc_data_set_check_name(name, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE_EXISTING, &queue, err);
    if (status == FC_ERR_GONE)
        status = fc_wrap(err, FC_ERR_INPUT, "there is no data set \"%s\"", name);
    if (status == FC_OK) status = fc_data_set_remove(queue, name, &bytes, err);
    if (status == FC_OK) printf("removed %s, %.1f MB\n", name, (double)bytes / 1e6);
    fc_queue_close(queue);
    return status;
}

static const fc_command add_command = {
    .name = "add",
    .summary = "Store clients under a name, for any number of runs",
    .usage = "NAME (--type TYPE | --job JOB) --clients FILE (--brokers ADDRESS | --queue DIR) "
             "[OPTIONS]",
    .description =
        "The data set exists only once all of its clients have been checked and stored.\n"
        "Adding the same clients again changes nothing; other clients are refused.",
    .example = "fedcast data add shop --type '<item=str,quantity=int64>*' --clients baskets.csv "
               "--client-column shopper --queue q\n"
               "fedcast submit my_job --data shop --queue q",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", add_options, 0},
            {"Clients", fc_client_option_list, offsetof(data_settings, inputs)},
            {"Queue", fc_queue_option_list, offsetof(data_settings, queue)},
            {0},
        },
    .settings_size = sizeof(data_settings),
    .run = run_add,
};

static const fc_option_group report_groups[] = {
    {"Options", report_options, 0},
    {"Queue", fc_queue_option_list, offsetof(data_settings, queue)},
    {0},
};

static const fc_command list_command = {
    .name = "list",
    .summary = "List the data sets",
    .usage = "(--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .example = "fedcast data list --queue q",
    .groups = report_groups,
    .settings_size = sizeof(data_settings),
    .run = run_report,
};

static const fc_command show_command = {
    .name = "show",
    .summary = "Show a data set's type and size, and the live runs that use it",
    .usage = "NAME (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .example = "fedcast data show shop --queue q",
    .min_operands = 1,
    .max_operands = 1,
    .groups = report_groups,
    .settings_size = sizeof(data_settings),
    .run = run_report,
};

static const fc_command remove_command = {
    .name = "remove",
    .summary = "Free a data set that no live run uses",
    .usage = "NAME (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description =
        "Its runs keep their results, but can no longer be recorded, retried or extended.",
    .example = "fedcast data remove shop --queue q",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Queue", fc_queue_option_list, offsetof(data_settings, queue)},
            {0},
        },
    .settings_size = sizeof(data_settings),
    .run = run_remove,
};

const fc_command fc_command_data = {
    .name = "data",
    .summary = "Store clients once, for many runs",
    .usage = "COMMAND [ARGUMENTS]",
    .example = "fedcast data add shop --job my_job --clients baskets.jsonl --queue q",
    .subcommands = (const fc_command *const[]){&add_command, &list_command, &show_command,
                                               &remove_command, NULL},
};
