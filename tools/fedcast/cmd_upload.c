#include "client/inputs.h"
#include "client/part_list.h"
#include "client/upload.h"
#include "client_type.h"
#include "commands.h"
#include "input_options.h"
#include "queue_options.h"
#include "signals.h"

#include <inttypes.h>

typedef struct upload_settings {
    fc_input_settings inputs;
    fc_queue_settings queue;
    const char *type, *step;
    int64_t part, parts;
} upload_settings;

static const fc_option own_options[] = {
    {"--run-id", FC_OPTION_TEXT, offsetof(upload_settings, inputs.run_id), "ID",
     .help = "the id that the run will be submitted under"},
    {"--data", FC_OPTION_TEXT, offsetof(upload_settings, inputs.data), "NAME",
     .help = "or else the name that the data set will be added under"},
    {"--type", FC_OPTION_TEXT, offsetof(upload_settings, type), "TYPE",
     .help = "of one client's data, in place of JOB"},
    {"--step", FC_OPTION_TEXT, offsetof(upload_settings, step), "STEP",
     .help = "in a job of steps, the one whose type is meant"},
    {"--part", FC_OPTION_INTEGER, offsetof(upload_settings, part), "N", .required = true, .min = 1,
     .max = FC_MAX_PARTS,
     .help = "this part's number, from 1, which is its place among the clients"},
    {"--parts", FC_OPTION_INTEGER, offsetof(upload_settings, parts), "N", .required = true,
     .min = 1, .max = FC_MAX_PARTS, .help = "how many parts there are"},
    {"--cohort", FC_OPTION_INTEGER, offsetof(upload_settings, inputs.cohort), "N", .min = 1,
     .help = "the run's, if it will have one: the clients are then stored for sampling"},
    {0},
};

static fc_status upload(const void *untyped, fc_words operands, fc_error *err) {
    const upload_settings *settings = untyped;
    if (settings->part > settings->parts)
        return fc_fail(err, FC_ERR_INPUT, "--part is %" PRId64 ", but --parts is only %" PRId64,
                       settings->part, settings->parts);
    const fc_input_settings *inputs = &settings->inputs;
    if (!inputs->run_id == !inputs->data)
        return fc_fail(err, FC_ERR_INPUT, "give either --run-id or --data");
    fc_type *type = NULL;
    fc_queue *queue = NULL;
    fc_progress progress = fc_progress_new();
    fc_buffer line = {0};
    const fc_submission source = fc_input_settings_submission(inputs, NULL, &progress);

    fc_status status = inputs->run_id ? fc_inputs_check_id(inputs->run_id, err) : FC_OK;
    if (status == FC_OK)
        status = fc_client_type_of(settings->type, operands.count ? operands.items[0] : NULL,
                                   settings->step, &type, err);
    if (status != FC_OK) goto done;
    const fc_addition part = {inputs->data, type, inputs->cohort > 0, &source};
    status = fc_addition_check(&part, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &queue, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    status = fc_upload_part(queue, &part, settings->part, settings->parts, &line, err);
    fc_progress_erase(&progress);
    fputs(fc_buffer_text(&line), stdout);
done:
    fc_buffer_free(&line);
    fc_progress_free(&progress);
    fc_queue_close(queue);
    fc_type_free(type);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_upload = {
    .name = "upload",
    .summary = "Store one part of many clients, ahead of `submit` or `data add`",
    .usage = "[JOB] --clients FILE (--run-id ID | --data NAME) --part N --parts N [OPTIONS]",
    .description =
        "The parts may be uploaded at once, from different machines. Each prints one line.\n"
        "Put the lines in a file NAME.parts, in any order, and give it as --clients to `submit`\n"
        "or, with --data, to `data add`.",
    .example = "fedcast upload my_job --clients 1.avro --run-id big --part 1 --parts 2 --queue q "
               ">>big.parts\n"
               "fedcast upload my_job --clients 2.avro --run-id big --part 2 --parts 2 --queue q "
               ">>big.parts\n"
               "fedcast submit my_job --clients big.parts --run-id big --queue q",
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Clients", fc_client_option_list, offsetof(upload_settings, inputs)},
            {"The whole", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(upload_settings, queue)},
            {0},
        },
    .settings_size = sizeof(upload_settings),
    .run = upload,
};
