#include "base/file.h"
#include "commands.h"
#include "queue_options.h"
#include "stages/stages.h"
#include "status/checkup.h"

#include <sys/stat.h>

typedef struct doctor_settings {
    fc_queue_settings queue;
    const char *db;
    fc_words plugin_dirs;
} doctor_settings;

static const fc_option own_options[] = {
    {"--db", FC_OPTION_TEXT, offsetof(doctor_settings, db), "FILE",
     .help = "the server database, to check by itself and against JOB"},
    {"--plugin-dir", FC_OPTION_LIST, offsetof(doctor_settings, plugin_dirs), "DIR",
     .help = "look for JOB's libraries here, as a worker would"},
    {0},
};

/* `context` counts the findings of each verdict. */
static void print_finding(void *context, fc_verdict verdict, const char *finding,
                          const char *remedy) {
    static const char *const words[] = {"ok", "warning", "PROBLEM"};
    ((size_t *)context)[verdict]++;
    fc_cli_print_line(stdout, "%-8s %s", words[verdict], finding);
    if (remedy) fc_cli_print_line(stdout, "%-8s -> %s", "", remedy);
    fflush(stdout);
}

static fc_status check_storage(const fc_checkup *checkup, const doctor_settings *settings,
                               fc_queue *queue, fc_error *err) {
    if (!fc_queue_is_kafka(queue)) {
        fc_check_folder(checkup, "the queue's folder", fc_queue_settings_folder(&settings->queue));
        return FC_OK;
    }
    fc_kafka_report report;
    const fc_status status = fc_kafka_inspect(queue, &report, err);
    if (status != FC_OK) return status;
    fc_check_kafka(checkup, &report);
    fc_buffer_free(&report.brokers);
    return FC_OK;
}

static void check_queue(const fc_checkup *checkup, const doctor_settings *settings) {
    fc_queue *queue;
    fc_error err;
    fc_status status =
        fc_queue_settings_open(&settings->queue, FC_QUEUE_READ_IF_NAMED, &queue, &err);
    if (status == FC_OK && !queue) {
        fc_checkup_note(checkup, FC_VERDICT_OK, NULL,
                        "no queue is named by --brokers or --queue, so none is checked");
        return;
    }
    if (status == FC_OK) status = check_storage(checkup, settings, queue, &err);
    if (status == FC_OK) {
        fc_monitor monitor = fc_monitor_new(queue, fc_stages);
        fc_check_pipeline(checkup, &monitor);
        fc_monitor_free(&monitor);
    } else {
        fc_checkup_note(checkup, FC_VERDICT_PROBLEM, NULL, "%s", err.message);
    }
    fc_queue_close(queue);
}

static void check_plugin_dirs(const fc_checkup *checkup, fc_words paths) {
    struct stat about;
    for (size_t i = 0; i < paths.count; i++)
        if (stat(paths.items[i], &about) != 0 || !S_ISDIR(about.st_mode))
            fc_checkup_note(checkup, FC_VERDICT_PROBLEM, NULL, "--plugin-dir %s is not a folder",
                            paths.items[i]);
}

static fc_status examine(const void *untyped, fc_words operands, fc_error *err) {
    const doctor_settings *settings = untyped;
    fc_job *job = NULL;
    const fc_status status = operands.count ? fc_job_load(operands.items[0], &job, err) : FC_OK;
    if (status != FC_OK) return status;

    size_t counts[FC_VERDICT_PROBLEM + 1] = {0};
    const fc_checkup checkup = {print_finding, counts};
    const fc_engine_policy policy = {.plugin_dirs = settings->plugin_dirs.items,
                                     .plugin_dir_count = settings->plugin_dirs.count,
                                     .allow_tensorflow = true,
                                     .allow_python = true};
    check_queue(&checkup, settings);
    fc_check_folder(&checkup, "the temporary folder", fc_temp_root());
    check_plugin_dirs(&checkup, settings->plugin_dirs);
    fc_check_engines(&checkup, job, &policy);
    fc_check_database(&checkup, job, settings->db);
    fc_job_free(job);

    const size_t problems = counts[FC_VERDICT_PROBLEM];
    if (problems == 0) return FC_OK;
    return fc_fail(err, FC_ERR_SYSTEM, "found %zu problem%s", problems, problems == 1 ? "" : "s");
}

const fc_command fc_command_doctor = {
    .name = "doctor",
    .summary = "Check the queue, the engines and the database, and say what to change",
    .usage = "[JOB] [OPTIONS]",
    .description = "It changes nothing. It exits with 1 on a problem, but not on a warning.",
    .example = "fedcast doctor --brokers kafka:9092\n"
               "fedcast doctor my_job --db server.db --plugin-dir /opt/jobs",
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(doctor_settings, queue)},
            {0},
        },
    .settings_size = sizeof(doctor_settings),
    .run = examine,
};
