#include "commands.h"
#include "queue_options.h"
#include "replay/load.h"

static fc_status load(const void *untyped, fc_words operands, fc_error *err) {
    fc_queue_settings settings = *(const fc_queue_settings *)untyped;
    fc_queue *queue = NULL;
    fc_recording recording;
    fc_status status = fc_recording_open(operands.items[0], &recording, err);
    if (!settings.partitions)
        settings.partitions = recording.manifest.topics[FC_TOPIC_TASKS].partitions;
    if (status == FC_OK) status = fc_queue_settings_open(&settings, FC_QUEUE_WRITE, &queue, err);
    if (status == FC_OK) status = fc_recording_load(&recording, queue, err);
    if (status == FC_OK) fc_cli_print_line(stdout, "%s", recording.manifest.run);
    fc_queue_close(queue);
    fc_recording_close(&recording);
    return status;
}

const fc_command fc_command_load = {
    .name = "load",
    .summary = "Put a recording back on a queue, and print its run's id",
    .usage = "DIR (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "The run appears as it ended, for `status`, `results` and other consumers.\n"
                   "No worker computes it again. New topics get the recording's partitions.",
    .example = "fedcast load nightly.recording --brokers kafka:9092 --namespace review",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Queue", fc_queue_option_list, 0}, {0}},
    .settings_size = sizeof(fc_queue_settings),
    .run = load,
};
