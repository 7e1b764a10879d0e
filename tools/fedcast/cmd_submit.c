#include "client/inputs.h"
#include "client/lifecycle.h"
#include "commands.h"
#include "input_options.h"
#include "queue/user_topic.h"
#include "queue_options.h"
#include "signals.h"

typedef struct submit_settings {
    fc_input_settings inputs;
    fc_queue_settings queue;
    const char *out, *state_out;
} submit_settings;

static const fc_option own_options[] = {
    {"--out", FC_OPTION_TEXT, offsetof(submit_settings, out), "kafka:TOPIC",
     .help = "have the workers write the results to this topic, as they come"},
    {"--state-out", FC_OPTION_TEXT, offsetof(submit_settings, state_out), "FILE",
     .help = "only prints the `results` command that saves the state: workers write no files"},
    {0},
};

static fc_status submit(const void *untyped, fc_words operands, fc_error *err) {
    const submit_settings *settings = untyped;
    if (settings->out && !fc_user_topic_named(settings->out))
        return fc_fail(err, FC_ERR_INPUT,
                       "--out must be kafka:TOPIC, since workers write no files: for a file, use "
                       "`fedcast results RUN --wait --out FILE`");
    fc_job *job = NULL;
    fc_buffer step_clients = {0};
    fc_queue *queue = NULL;
    fc_progress progress = fc_progress_new();
    fc_receipt receipt = {0};

    fc_status status = fc_job_load(operands.items[0], &job, err);
    if (status != FC_OK) goto done;
    fc_submission submission = fc_input_settings_submission(&settings->inputs, job, &progress);
    submission.out_topic = fc_user_topic_named(settings->out);
    status = fc_input_settings_add_steps(&settings->inputs, &submission, &step_clients, err);
    if (status == FC_OK) status = fc_inputs_check(&submission, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &queue, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    status = fc_submit_run(queue, &submission, &receipt, err);
    fc_progress_erase(&progress);
    if (receipt.is_in_doubt) puts(receipt.run);
    if (status == FC_OK)
        status = fc_check_resubmission(receipt.run, receipt.state, receipt.is_freed, err);
    if (status != FC_OK) goto done;
    puts(receipt.run);
    if (receipt.note.message[0]) fc_cli_print_line(stderr, "fedcast: %s", receipt.note.message);
    if (settings->state_out)
        fc_cli_print_line(
            stderr, "fedcast: to save the state, run: fedcast results %s --wait --state-out %s",
            receipt.run, settings->state_out);
done:
    fc_progress_free(&progress);
    fc_queue_close(queue);
    fc_buffer_free(&step_clients);
    fc_job_free(job);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_submit = {
    .name = "submit",
    .summary = "Put a run on the queue for standing workers, and print its id",
    .usage = "JOB (--clients FILE | --data NAME) (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "Workers see the run only once all of its input has been checked and stored.\n"
                   "The same command with the same --run-id and more --rounds extends the run.",
    .example =
        "fedcast submit my_job --server prices.json --clients baskets.jsonl --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Clients", fc_client_option_list, offsetof(submit_settings, inputs)},
            {"Inputs", fc_input_option_list, offsetof(submit_settings, inputs)},
            {"Outputs", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(submit_settings, queue)},
            {0},
        },
    .settings_size = sizeof(submit_settings),
    .run = submit,
};
