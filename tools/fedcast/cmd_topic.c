#include "base/text.h"
#include "commands.h"
#include "queue_options.h"
#include "stages/stages.h"
#include "status/record_report.h"

enum { FOLLOW_MS = 200 };

typedef struct topic_settings {
    fc_queue_settings queue;
    const char *run;
    bool follow;
} topic_settings;

static const fc_option own_options[] = {
    {"--run", FC_OPTION_TEXT, offsetof(topic_settings, run), "RUN",
     .help = "print only this run's records"},
    {"--follow", FC_OPTION_FLAG, offsetof(topic_settings, follow),
     .help = "keep printing records as they come"},
    {0},
};

static fc_status find_topic(const char *name, fc_topic *topic, fc_error *err) {
    fc_buffer names = {0};
    for (*topic = 0; *topic < FC_TOPIC_COUNT && strcmp(name, fc_topic_name(*topic)) != 0; ++*topic)
        fc_buffer_printf(&names, "%s%s", *topic ? ", " : "", fc_topic_name(*topic));
    const fc_status status =
        *topic < FC_TOPIC_COUNT
            ? FC_OK
            : fc_fail(err, FC_ERR_INPUT, "there is no topic %s; the topics are %s",
                      fc_quote(fc_bytes_of(name)).text, fc_buffer_text(&names));
    fc_buffer_free(&names);
    return status;
}

typedef struct printer {
    fc_monitor monitor;
    const char *run;
    fc_buffer line;
} printer;

static bool print_record(void *context, const fc_record *record) {
    printer *p = context;
    p->line.size = 0;
    if (fc_report_record(&p->monitor, record, p->run, &p->line)) puts(fc_buffer_text(&p->line));
    return !ferror(stdout);
}

/* `offsets` has one for each partition. */
static fc_status print_new(printer *p, fc_topic topic, int64_t *offsets, fc_error *err) {
    fc_queue *queue = p->monitor.board.queue;
    fc_status status = fc_board_refresh(&p->monitor.board, FC_SCAN_VISIBLE, err);
    for (int32_t i = 0; status == FC_OK && i < fc_queue_partitions(queue, topic); i++) {
        fc_scan scan = {
            .topic = topic, .partition = i, .offset = offsets[i], .reach = FC_SCAN_VISIBLE};
        status = fc_queue_scan(queue, &scan, print_record, p, err);
        offsets[i] = scan.offset;
    }
    fflush(stdout);
    return status;
}

static fc_status print_topic(const void *untyped, fc_words operands, fc_error *err) {
    const topic_settings *settings = untyped;
    fc_topic topic;
    fc_queue *queue;
    fc_status status = find_topic(operands.items[0], &topic, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_READ, &queue, err);
    if (status != FC_OK) return status;

    printer p = {.monitor = fc_monitor_new(queue, fc_stages), .run = settings->run};
    int64_t *offsets = fc_alloc((size_t)fc_queue_partitions(queue, topic), sizeof *offsets);
    const fc_run_entry *entry;
    /* A follower may well be started before its run. */
    if (settings->run && !settings->follow)
        status = fc_board_require(&p.monitor.board, settings->run, &entry, err);
    if (status == FC_OK) status = print_new(&p, topic, offsets, err);
    while (status == FC_OK && settings->follow && !ferror(stdout)) {
        fc_sleep_ms(FOLLOW_MS);
        status = print_new(&p, topic, offsets, err);
    }
    free(offsets);
    fc_buffer_free(&p.line);
    fc_monitor_free(&p.monitor);
    fc_queue_close(queue);
    return status;
}

const fc_command fc_command_topic = {
    .name = "topic",
    .summary = "Print a topic's records as JSON Lines",
    .usage = "NAME (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "NAME is runs, events, clients, blobs, rounds, contexts, tasks, requests,\n"
                   "slices, partials or output. Records come partition by partition.",
    .example = "fedcast topic output --run nightly --brokers kafka:9092\n"
               "fedcast topic events --follow --queue /var/lib/fedcast",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(topic_settings, queue)},
            {0},
        },
    .settings_size = sizeof(topic_settings),
    .run = print_topic,
};
