#include "client/inputs.h"
#include "client/part_list.h"
#include "client/upload.h"
#include "commands.h"
#include "input_options.h"
#include "queue_options.h"
#include "signals.h"

#include <inttypes.h>

typedef struct upload_settings {
    fc_input_settings inputs;
    fc_queue_settings queue;
    int64_t part, parts;
} upload_settings;

static const fc_option own_options[] = {
    {"--run-id", FC_OPTION_TEXT, offsetof(upload_settings, inputs.run_id), "ID", .required = true,
     .help = "the id that the run will be submitted under"},
    {"--part", FC_OPTION_INTEGER, offsetof(upload_settings, part), "N", .required = true, .min = 1,
     .max = FC_MAX_PARTS,
     .help = "this part's number, from 1, which is its place among the clients"},
    {"--parts", FC_OPTION_INTEGER, offsetof(upload_settings, parts), "N", .required = true,
     .min = 1, .max = FC_MAX_PARTS, .help = "how many parts the run has"},
    {"--cohort", FC_OPTION_INTEGER, offsetof(upload_settings, inputs.cohort), "N", .min = 1,
     .help = "the run's, if it will have one: the clients are then stored for sampling"},
    {0},
};

static fc_status upload(const void *untyped, fc_words operands, fc_error *err) {
    const upload_settings *settings = untyped;
    if (settings->part > settings->parts)
        return fc_fail(err, FC_ERR_INPUT, "--part is %" PRId64 ", but --parts is only %" PRId64,
                       settings->part, settings->parts);
    fc_job *job = NULL;
    fc_queue *queue = NULL;
    fc_progress progress = fc_progress_new();
    fc_buffer line = {0};

    fc_status status = fc_inputs_check_id(settings->inputs.run_id, err);
    if (status == FC_OK) status = fc_job_load(operands.items[0], &job, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &queue, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    const fc_submission submission =
        fc_input_settings_submission(&settings->inputs, job, &progress);
    status = fc_upload_part(queue, &submission, settings->part, settings->parts, &line, err);
    fc_progress_erase(&progress);
    fputs(fc_buffer_text(&line), stdout);
done:
    fc_buffer_free(&line);
    fc_progress_free(&progress);
    fc_queue_close(queue);
    fc_job_free(job);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_upload = {
    .name = "upload",
    .summary = "Store one part of a large run's clients, ahead of `submit`",
    .usage = "JOB --clients FILE --run-id ID --part N --parts N (--brokers ADDRESS | --queue DIR)",
    .description =
        "The parts may be uploaded at once, from different machines. Each prints one line.\n"
        "Put the lines in a file NAME.parts, in any order, and give it to `submit` as --clients.",
    .example = "fedcast upload my_job --clients 1.avro --run-id big --part 1 --parts 2 --queue q "
               ">>big.parts\n"
               "fedcast upload my_job --clients 2.avro --run-id big --part 2 --parts 2 --queue q "
               ">>big.parts\n"
               "fedcast submit my_job --clients big.parts --run-id big --queue q",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Clients", fc_client_option_list, offsetof(upload_settings, inputs)},
            {"The run", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(upload_settings, queue)},
            {0},
        },
    .settings_size = sizeof(upload_settings),
    .run = upload,
};
